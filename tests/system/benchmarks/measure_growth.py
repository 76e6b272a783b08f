"""What ten times the size costs, in this process and by its processor time.

Alone, with no server: `python -m tests.system.benchmarks.measure_growth [GROUP]...`
"""

import gc
import re
import sys
import time

from tests.system.fuzz.large import SHAPES

RUNS = 3


def forget():
    """So that each run does the whole work."""
    re.purge()
    for name, module in list(sys.modules.items()):
        if name.startswith(("admission.", "approvals.web.editor.")):
            for each in vars(module).values():
                getattr(each, "cache_clear", lambda: None)()
    gc.collect()


def seconds(work):
    forget()
    started = time.process_time()
    work()
    return time.process_time() - started


def measure(server, groups=SHAPES):
    for group in groups:
        for shape, (size, prepare) in SHAPES[group].items():
            small, large = (min(map(seconds, [prepare(count)] * RUNS)) for count in (size // 10, size))
            figure = f" {large * 1000:.1f} ms, {large / small:.1f} times the {small * 1000:.1f} ms of a tenth"
            yield f"{group}: {size:,} {shape}", figure


if __name__ == "__main__":
    for label, figure in measure(None, sys.argv[1:] or SHAPES):
        print(f"{label:<60}{figure}", flush=True)
