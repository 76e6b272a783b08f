#!/usr/bin/env python
"""The same program as `secondkey`."""

from approvals.cli import main

if __name__ == "__main__":
    main()
