"""Where the checkout is, for tests that read the manual or start a process in it."""

from pathlib import Path

ROOT = Path(__file__).parents[2]
