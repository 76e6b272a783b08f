"""Finds the programs that some tests need."""

import os
import shutil

import pytest


def skip_outside_ci(reason):
    # CI installs everything, so a skip there would hide a test that no longer runs.
    if os.environ.get("CI"):
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


def find_program(*names):
    search_path = os.pathsep.join([os.environ.get("PATH", os.defpath), "/usr/sbin"])
    return next(filter(None, (shutil.which(name, path=search_path) for name in names)), None)


def require_program(*names):
    return find_program(*names) or skip_outside_ci(f"{names[0]} is not on PATH")
