"""One module for each parser. Its `check(raw)` fails on a crash or a misread, and needs no fuzzer.

`check` returns whether the parser accepted the input. `SEEDS` start the search, and `WORDS` are spliced into them.
"""

from importlib import import_module

NAMES = ("cards", "durations", "patterns", "matrix", "display", "hooks")


def load(name):
    return import_module(f"{__name__}.{name}")
