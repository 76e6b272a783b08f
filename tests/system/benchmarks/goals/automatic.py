"""What an action that needs nobody costs: the server's processor time and disk, and a coding agent's wait."""

import secrets
import statistics
import subprocess
import sys
import time

from tests.support.coding_hosts import CodingHost
from tests.system.benchmarks.figures import cpu_seconds
from tests.system.benchmarks.goals.line import Line
from tests.system.benchmarks.goals.report import ratios, show
from tests.system.benchmarks.goals.stage import EMBEDDED, turn_of
from tests.system.benchmarks.goals.throughput import settled

ROUNDS, ACTIONS, HOOK_CALLS = 5, 120, 8


def another(card):
    """The card of a hook's `Read`, for another file."""
    action = {"tool": card["action"]["tool"], "args": {"file_path": f"shop/{secrets.token_hex(6)}.py"}}
    return card | {"key": secrets.token_hex(len(card["key"]) // 2), "action": action}


async def with_admit(agent, card):
    state = await agent.call("/api/v1/cards?admit=1", card)
    assert state["allowed"]
    await agent.call(f"/api/v1/cards/{state['id']}/outcome", {"attempt": "1", "result": "succeeded"})


async def with_preflight(agent, card):
    state = await agent.call("/api/v1/cards", card)
    request = {"attempt": "1", "digest": state["digest"], "action": card["action"], "execution": card.get("execution")}
    assert (await agent.call(f"/api/v1/cards/{state['id']}/preflight", request))["allowed"]
    await agent.call(f"/api/v1/cards/{state['id']}/outcome", {"attempt": "1", "result": "succeeded"})


WAYS = {"admitted when it is submitted": with_admit, "with a preflight of its own": with_preflight}


async def cpu_ms(contender, agent, card, way):
    """Of all the server's processes, until the audit chain has caught up."""
    before = cpu_seconds(contender.family())
    for _ in range(ACTIONS):
        await way(agent, another(card))
    await settled(contender)
    return 1000 * (cpu_seconds(contender.family()) - before) / ACTIONS


def stored_bytes(contender):
    query = contender.server.query
    if contender.name == EMBEDDED:
        pages = "SELECT (page_count - freelist_count) * page_size"
        return query(f"{pages} FROM pragma_page_count, pragma_freelist_count, pragma_page_size")[0][0]
    # Without the row versions that updates leave, whose room autovacuum lets later rows use.
    query("VACUUM FULL")
    return query("SELECT sum(pg_total_relation_size(relid))::bigint FROM pg_stat_user_tables")[0][0]


def hook_ms(host):
    """The medians of a whole hook process for an automatic `Read`, and of a Python that does nothing."""
    hooks, bare = [], []
    for _ in range(HOOK_CALLS):
        started = time.perf_counter()
        verdict = host.before("Read", {"file_path": "app.py"})
        hooks.append(time.perf_counter() - started)
        assert verdict.runs, verdict.denial
        host.after(verdict)
        started = time.perf_counter()
        subprocess.run([sys.executable, "-c", "pass"], env=host.env, input="", capture_output=True, text=True)
        bare.append(time.perf_counter() - started)
    return 1000 * statistics.median(hooks), 1000 * statistics.median(bare)


async def figures_of(contender):
    server = contender.server
    coder = server.agent("coder", ["coding"])
    (directory := server.directory / "coder").mkdir()
    host = CodingHost("claude", directory, server.url, coder.token)
    _warm_up, *rounds = [hook_ms(host) for _ in range(ROUNDS + 1)]
    hooks, bare = zip(*rounds, strict=True)
    card, cpu = coder.get("cards")["results"][0]["card"], {name: [] for name in WAYS}
    with Line(contender.port, {"Authorization": f"Bearer {coder.token}"}) as agent:
        await cpu_ms(contender, agent, card, with_preflight)
        before = stored_bytes(contender)
        for _ in range(ROUNDS):
            for name, way in WAYS.items():
                cpu[name].append(await cpu_ms(contender, agent, card, way))
    return {f"An automatic action with its outcome, {name}: server CPU, ms": each for name, each in cpu.items()} | {
        "Disk for an automatic read, KB": [(stored_bytes(contender) - before) / (ROUNDS * len(WAYS) * ACTIONS) / 1000],
        "An automatic hook call, ms": hooks,
        "The same, over a bare `python -c pass`": ratios(hooks, bare),
    }


async def measure(stage):
    figures = {}
    for size in stage.sizes:
        with stage.secondkey(size) as contender, turn_of(contender):
            figures[size] = await figures_of(contender)
    for title in figures[size]:
        show(title, {name: each[title] for name, each in figures.items()})
