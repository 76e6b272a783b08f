"""The write limit, counted by several processes in one Redis."""

from collections import Counter, defaultdict
from types import SimpleNamespace

import pytest

from admission.base.errors import OverLimit
from approvals.api import rates


@pytest.fixture
def shared(monkeypatch):
    """`write(process)` says whether one more write of that process is allowed."""
    counts, processes, shared = Counter(), defaultdict(lambda: defaultdict(rates._Usage)), SimpleNamespace(calls=0)

    def incr(_key, amount):
        shared.calls += 1
        counts["writes"] += amount
        return counts["writes"]

    def write(process):
        shared.process = process
        try:
            rates.count_write(SimpleNamespace(id=1))
        except OverLimit:
            return False
        return True

    redis, shared.write = SimpleNamespace(incr=incr, expire=lambda *_: None), write
    monkeypatch.setattr(rates.redis_link, "attempt", lambda work: work(redis))
    monkeypatch.setattr(rates, "_usages", lambda _minute: processes[shared.process])
    return shared


@pytest.mark.parametrize("limit", [1, 60, 6000])
@pytest.mark.parametrize("processes", [1, 3])
def test_busy_processes_allow_exactly_the_limit(shared, settings, limit, processes):
    settings.WRITES_PER_MINUTE = limit
    assert sum(shared.write(number % processes) for number in range(limit + 100)) == limit


@pytest.mark.parametrize("early", [16, 31])
def test_a_process_that_pauses_never_takes_the_agent_past_the_limit(shared, settings, early):
    settings.WRITES_PER_MINUTE = 6000
    allowed = sum(shared.write("pausing") for _ in range(early)) + sum(shared.write("busy") for _ in range(6000))
    assert 6000 - 15 <= allowed <= 6000
    assert allowed + sum(shared.write("pausing") for _ in range(100)) == 6000


def test_far_below_the_limit_most_writes_need_no_call_to_redis(shared, settings):
    settings.WRITES_PER_MINUTE = 6000
    assert all(shared.write("only") for _ in range(1000))
    assert shared.calls < 100
