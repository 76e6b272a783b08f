"""`python -m tests.benchmarks [NAME]...` runs those measurements, or all, at both sizes."""

import contextlib
import os
import platform
import resource
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from tests.support.postgres import postgres_is_available, running_postgres
from tests.support.programs import find_program
from tests.support.server import LargerServer, Server

NAMES = sorted(path.stem.removeprefix("measure_") for path in Path(__file__).parent.glob("measure_*.py"))


@contextlib.contextmanager
def new_server(postgres):
    with contextlib.ExitStack() as cleanup:
        directory = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="secondkey-bench-")))
        if postgres:
            database_url = postgres.create_database()
            cleanup.callback(postgres.drop_database, database_url)
        server = LargerServer(directory, database_url) if postgres else Server(directory)
        cleanup.callback(server.close)
        server.cli("migrate")
        yield server


def run(names, size, postgres=None):
    for name in names:
        with new_server(postgres) as server:
            print(f"\n{name}, {size} (load average {os.getloadavg()[0]:.1f})")
            for label, figure in import_module(f"tests.benchmarks.measure_{name}").measure(server):
                print(f"  {label:<46}{figure}", flush=True)


def main(names):
    if unknown := set(names) - set(NAMES):
        return f"No measurement is called {', '.join(unknown)}. Choose from {', '.join(NAMES)}."
    _soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
    run(names, "one process")
    if not (postgres_is_available() and find_program("redis-server", "valkey-server")):
        return "The larger size needs PostgreSQL and Redis to be installed."
    with running_postgres(durable=True) as postgres:
        run(names, "several processes", postgres)
    return None


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or NAMES))
