"""`python -m tests.system.overload [sqlite] [postgres]` fails unless the stop switch always answers within 2 s."""

import argparse
import contextlib
import os
import statistics
import sys

from tests.support.postgres import MISSING, postgres_is_available, running_postgres
from tests.system.overload.run import FILES, GOAL_SECONDS, MEBIBYTES, Run

DATABASES = ("sqlite", "postgres")


def tell(run):
    """Returns what went wrong."""
    for name, statuses in run.answers.items():
        print(f"  {name}: " + ", ".join(f"{count:,} of {status}" for status, count in statuses.most_common()))
    print("  Most resident memory: " + ", ".join(f"{name} {peak} MiB" for name, peak in run.peaks.items()))
    for name, seconds in run.seconds.items():
        print(f"  {name}: median {statistics.median(seconds):.2f} s, most {max(seconds):.2f} s of {len(seconds)}")
    slow = [name for name, seconds in run.seconds.items() if max(seconds) > GOAL_SECONDS]
    return [*run.faults, *(f"{name}: more than {GOAL_SECONDS} s" for name in slow)]


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.system.overload", description=__doc__)
    parser.add_argument("databases", nargs="*", metavar="DATABASE", help=", ".join(DATABASES))
    parser.add_argument("--rounds", type=int, default=5, help="how often each kind of press is timed")
    parser.add_argument("--scale", type=float, default=1, help="below 1, fewer cards are stored first")
    options = parser.parse_args()
    databases, faults = options.databases or DATABASES, []
    if unknown := set(databases) - set(DATABASES):
        parser.error(f"Nothing is called {', '.join(unknown)}. Choose from {', '.join(DATABASES)}.")
    if "postgres" in databases and not postgres_is_available():
        sys.exit(MISSING)
    for name in databases:
        machine = f"{len(os.sched_getaffinity(0))} cores, load average {os.getloadavg()[0]:.1f} at the start"
        print(f"{name}: {MEBIBYTES} MiB and {FILES} files for each process; {machine}", flush=True)
        with running_postgres(durable=True) if name == "postgres" else contextlib.nullcontext() as postgres:
            run = Run(postgres, scale=options.scale, rounds=options.rounds).perform()
        faults += [f"{name}: {each}" for each in tell(run)]
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
