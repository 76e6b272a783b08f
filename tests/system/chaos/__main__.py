"""Runs both sizes, and checks their histories."""

import argparse
import signal
import sys
import tempfile
from pathlib import Path

from tests.system.chaos import checker
from tests.system.chaos.installations import SIZES
from tests.system.chaos.run import GRACE, run

_SHARES = {"larger": 0.6, "embedded": 0.4}

parser = argparse.ArgumentParser(prog="python -m tests.system.chaos", description=__doc__)
parser.add_argument("--operations", type=int, default=100_000, help="in all (%(default)s)")
parser.add_argument("--seed", type=int, default=1, help="for the cards, choices and faults (%(default)s)")
parser.add_argument("--size", choices=list(SIZES), help="only this one")
parser.add_argument("--grace", type=int, default=GRACE, help="seconds for a timer or a wake-up (%(default)s)")
parser.add_argument("--directory", type=Path, help="for the histories and logs (a new temporary one)")
options = parser.parse_args()
if min(options.operations, options.grace) < 1:
    parser.error("--operations and --grace must be 1 or more.")
shares = {options.size: 1} if options.size else _SHARES
directory = (options.directory or Path(tempfile.mkdtemp(prefix="secondkey-chaos-"))).resolve()
if taken := [size for size in shares if (directory / size).exists()]:
    parser.error(f"{directory / taken[0]} is there already. Name another directory.")

# So that the servers are ended too.
signal.signal(signal.SIGTERM, signal.default_int_handler)
print(f"The histories and logs go to {directory}", flush=True)
for size, share in shares.items():
    run(size, directory / size, seed=options.seed, operations=round(options.operations * share), grace=options.grace)
sys.exit(0 if checker.report([directory / size for size in shares]) else 1)
