"""`python -m tests.system.benchmarks [NAME]...` takes those measurements, or else the main table."""

import asyncio
import compileall
import contextlib
import os
import platform
import resource
import sys
import tempfile
import time
from importlib import import_module
from pathlib import Path

from tests.support.paths import ROOT
from tests.support.postgres import postgres_is_available, running_postgres
from tests.support.programs import find_program
from tests.system.benchmarks.goals.stage import PEER_PACKAGE, Stage, install_peer
from tests.system.benchmarks.servers import new_server

MAIN_TABLE = ["throughput", "latency", "automatic", "backlog", "crowd", "footprint"]
GOALS = [*MAIN_TABLE, "age", "rush", "tabs"]
WITH_THE_PEER = {"throughput", "latency", "crowd", "footprint"}
OTHERS = sorted(path.stem.removeprefix("measure_") for path in Path(__file__).parent.glob("measure_*.py"))


def measure_goals(names, postgres):
    # As pip does for an installed package, the peer included.
    for package in ("admission", "approvals"):
        compileall.compile_dir(ROOT / package, quiet=1)
    with tempfile.TemporaryDirectory(prefix="secondkey-peer-") as directory:
        peer = postgres and WITH_THE_PEER.intersection(names) and install_peer(Path(directory))
        print(f"The peer is {PEER_PACKAGE}." if peer else "The peer is not installed, so these are our figures alone.")
        print("A figure is the median of its rounds, with the least and the most in brackets.")
        for name in names:
            print(f"\n== {name} (load average {os.getloadavg()[0]:.1f})", flush=True)
            started = time.monotonic()
            asyncio.run(import_module(f"tests.system.benchmarks.goals.{name}").measure(Stage(postgres, peer)))
            print(f"\nThat took {time.monotonic() - started:.0f} s.")


def measure_other(name, size, postgres=None):
    with new_server(postgres) as server:
        print(f"\n{name}, {size} (load average {os.getloadavg()[0]:.1f})")
        for label, figure in import_module(f"tests.system.benchmarks.measure_{name}").measure(server):
            print(f"  {label:<46}{figure}", flush=True)


def main(names):
    if unknown := set(names) - {*GOALS, *OTHERS}:
        return f"No measurement is called {', '.join(unknown)}. Choose from {', '.join(GOALS + OTHERS)}."
    _soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
    has_services = postgres_is_available() and find_program("redis-server", "valkey-server")
    if not has_services:
        print("The larger size needs PostgreSQL and Redis to be installed, and is left out.")
    with running_postgres(durable=True) if has_services else contextlib.nullcontext() as postgres:
        if goals := [name for name in names if name in GOALS]:
            measure_goals(goals, postgres)
        for name in (name for name in names if name in OTHERS):
            measure_other(name, "one process")
            if postgres:
                measure_other(name, "several processes", postgres)
    return None


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or MAIN_TABLE))
