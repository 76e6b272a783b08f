"""`audit export` and `audit verify` as whole processes, on a million events."""

import contextlib
import subprocess
import time

import psutil

from tests.system.benchmarks import history

CARDS = 300_000


def measure(server):
    history.fill(server, CARDS, chained=True)
    [(events,)] = server.query("SELECT count(*) FROM approvals_chainlink")
    export, said = server.directory / "audit.jsonl", server.directory / "said.txt"
    yield f"Export of {events:,} events", _run(server, export, "export")
    yield "Its size", f"{export.stat().st_size / 2**20:,.0f} MiB"
    yield "Verifying the export", _run(server, said, "verify", export)
    yield "Verifying the database", _run(server, said, "verify")


def _run(server, output, *arguments):
    started, memory = time.perf_counter(), []
    with output.open("w") as out:
        command = [server.scripts / "secondkey", "audit", *arguments]
        process = subprocess.Popen(command, stdout=out, env=server.environment)
        while process.poll() is None:
            with contextlib.suppress(psutil.NoSuchProcess):
                memory.append(psutil.Process(process.pid).memory_info().rss / 2**20)
            time.sleep(0.2)
    assert process.returncode == 0
    seconds = time.perf_counter() - started
    return f"{seconds:.0f} s; {memory[len(memory) // 5]:.0f} MiB a fifth in, {max(memory):.0f} MiB at most"
