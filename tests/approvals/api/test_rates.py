"""The write limit, counted by several processes in one Redis."""

from collections import Counter, defaultdict
from itertools import count
from types import SimpleNamespace

import pytest

from admission.base.errors import OverLimit
from approvals.api import rates


@pytest.mark.parametrize("limit", [1, 60, 6000])
@pytest.mark.parametrize("first_writes", [0, 1, 17])
def test_an_agent_gets_exactly_its_limit_however_its_writes_are_spread(monkeypatch, settings, limit, first_writes):
    settings.WRITES_PER_MINUTE = limit
    shared, local = count(1), defaultdict(Counter)
    redis = SimpleNamespace(incr=lambda _key: next(shared), expire=lambda *_: None)
    monkeypatch.setattr(rates.redis_link, "attempt", lambda work: work(redis))

    def is_allowed(process):
        monkeypatch.setattr(rates, "_counts", lambda _minute: local[process])
        try:
            rates.count_write(SimpleNamespace(id=1))
        except OverLimit:
            return False
        return True

    processes = ["idle later"] * first_writes + ["busy", "busy too"] * (limit // 2 + 2) + ["idle later"]
    assert list(map(is_allowed, processes)) == [True] * limit + [False] * (len(processes) - limit)
