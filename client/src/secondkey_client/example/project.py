"""The made-up project that the example agent works on: a photo server, pinned to a library with a path traversal."""

import json

PACKAGE = "safejoin"
REQUIREMENTS = "requirements.txt"
ADVISORIES = "advisories.json"
CHANGELOG = "vendor/CHANGELOG.md"

_APP = '''\
"""Finds photos on disk, with the vendored version of safejoin that requirements.txt names."""

import runpy
from pathlib import Path

HERE = Path(__file__).parent
VERSION = (HERE / "requirements.txt").read_text().strip().removeprefix("safejoin==")
join = runpy.run_path(str(HERE / "vendor" / f"safejoin-{VERSION}.py"))["join"]


def photo_path(name):
    return join("/photos", name)
'''

_TESTS = """\
import unittest

from app import photo_path


class PhotoPathTest(unittest.TestCase):
    def test_finds_a_photo(self):
        self.assertEqual(photo_path("cat.jpg"), "/photos/cat.jpg")

    def test_finds_a_photo_in_an_album(self):
        self.assertEqual(photo_path("summer/beach.jpg"), "/photos/summer/beach.jpg")

    def test_refuses_to_leave_the_photo_folder(self):
        with self.assertRaises(ValueError):
            photo_path("../private/diary.txt")
"""

_VULNERABLE = """\
import posixpath


def join(folder, name):
    return posixpath.normpath(posixpath.join(folder, name))
"""

_FIXED = """\
import posixpath


def join(folder, name):
    path = posixpath.normpath(posixpath.join(folder, name))
    if not path.startswith(folder + "/"):
        raise ValueError(f"{name} is outside {folder}")
    return path
"""

_ADVISORY = {
    "id": "EXAMPLE-0001",
    "package": PACKAGE,
    "affected": ["1.4.0"],
    "fixed_in": "1.4.1",
    "summary": "A name that holds .. escapes the folder",
}

FILES = {
    REQUIREMENTS: f"{PACKAGE}==1.4.0\n",
    ADVISORIES: json.dumps([_ADVISORY], indent=2) + "\n",
    CHANGELOG: "# safejoin\n\n1.4.1: join() raises ValueError for a path outside the folder. Nothing else changed.\n",
    "app.py": _APP,
    "test_app.py": _TESTS,
    "vendor/safejoin-1.4.0.py": _VULNERABLE,
    "vendor/safejoin-1.4.1.py": _FIXED,
}
