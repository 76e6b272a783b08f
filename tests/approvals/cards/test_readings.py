"""Lookups and `confirm` through the API and the database. Real servers are in tests/system/processes/test_lookups.py."""

import pytest
from django.db import connection
from django.utils import timezone

from approvals.accounts import agents
from approvals.cards import readings, sources, sweep
from approvals.core import pauses
from approvals.models import Admission, Card, Token
from tests.support.looking_up import read_due, refund

FACTS = {"order": {"total": 120, "refunded": 0, "customer": {"name": "Ann Example"}}}


def codes(state):
    return [each["code"] for each in state["reasons"]]


def stored(state):
    return Card.objects.get(id=state["id"])


@pytest.fixture
def during_the_reading(monkeypatch):
    """Runs a function once, after the source has answered and before the engine hears of it."""

    def arrange(act):
        start = sources.start

        def start_and_act(plan):
            monkeypatch.setattr(sources, "start", start)
            (reading := start(plan)).result()
            act()
            return reading

        monkeypatch.setattr(sources, "start", start_and_act)

    return arrange


def test_a_refund_is_looked_up_approved_read_again_and_confirmed(orders):
    state = orders.refund()
    assert (state["status"], state["lookups"][0]["status"], stored(state).facts) == ("requires_approval", "ok", FACTS)

    orders.ada.decide(state["id"], "approve")
    assert orders.agent.preflight(state["id"])["allowed"]
    orders.service.refund(7, 100)
    state = orders.agent.report(state["id"])

    assert (state["confirmation"], state["observations"][0]["by_server"]) == ("confirmed", True)
    assert len(orders.service.requests) == 3
    assert (stored(state).facts, stored(state).read_due_at) == (FACTS, None)
