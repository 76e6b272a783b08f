"""Caps on a process's processor time and memory. Past the first the system kills it; past the second it gets none.

`python -m tests.system.fuzz.caps GROUP SECONDS` does each large piece of work of that group under them.
"""

import math
import sys
from contextlib import contextmanager

import psutil

from tests.system.fuzz.large import SHAPES

MEBIBYTES = 256


def cap(process, seconds):
    """Both count from what the process has used so far. Returns the limits that they replace."""
    caps = {
        psutil.RLIMIT_CPU: math.ceil(sum(process.cpu_times()[:2])) + seconds,
        psutil.RLIMIT_DATA: process.memory_info().data + MEBIBYTES * 2**20,
        psutil.RLIMIT_CORE: 0,
    }
    before = {kind: process.rlimit(kind) for kind in caps}
    for kind, most in caps.items():
        process.rlimit(kind, (most, before[kind][1]))
    return before


@contextmanager
def capped(process, seconds):
    before = cap(process, seconds)
    try:
        yield
    finally:
        for kind, limits in before.items():
            process.rlimit(kind, limits)


def main(group, seconds):
    for shape, (size, prepare) in SHAPES[group].items():
        print(shape, flush=True)
        work = prepare(size)
        with capped(psutil.Process(), int(seconds)):
            work()


if __name__ == "__main__":
    main(*sys.argv[1:])
