"""`matrix backtest` as a whole process, with a change that moves about a fifth of the cards."""

import time

import psutil

from tests.support.shop import MATRIX
from tests.system.benchmarks import history

CARDS = 100_000


def measure(server):
    history.fill(server, CARDS)
    (path := server.directory / "draft.yaml").write_text(MATRIX.replace("> 50000", "> 600"))
    started, process, memory = time.perf_counter(), server.spawn("matrix", "backtest", path), []
    while process.running:
        memory.append(psutil.Process(process.pid).memory_info().rss / 2**20)
        time.sleep(0.2)
    seconds = time.perf_counter() - started
    assert f"Of {CARDS} past cards" in process.output, process.output
    yield f"Backtest of {CARDS:,} cards", f"{seconds:.0f} s"
    yield "Its memory, a fifth in / at most", f"{memory[len(memory) // 5]:.0f} / {max(memory):.0f} MiB"
