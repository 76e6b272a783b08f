"""Checks the histories of an earlier run again."""

import argparse
import sys
from pathlib import Path

from tests.system.chaos.checker import report
from tests.system.chaos.checker.history import AUDIT_EXPORT

parser = argparse.ArgumentParser(prog="python -m tests.system.chaos.checker", description=__doc__)
parser.add_argument("directory", type=Path, help="as the run printed it")
directory = parser.parse_args().directory
if not (exports := sorted(directory.rglob(AUDIT_EXPORT))):
    parser.error(f"{directory} holds no finished run.")
sys.exit(0 if report([each.parent for each in exports]) else 1)
