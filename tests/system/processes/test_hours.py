"""A worker acts when a schedule's hours begin or end, with nobody reading the card."""

import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from queue import Queue

import pytest
import yaml
from secondkey_client import Secondkey

from tests.client.attempts import run
from tests.support.cards import matrix_with, plain_card
from tests.support.process import TIMEOUT_SECONDS, wait_until
from tests.support.stepped_clock import SteppedClock
from tests.support.timers import Timer, assert_fire_once

pytestmark = pytest.mark.faults


def shifts_that_change_at(moment):
    def hours(start):
        return {"timezone": "UTC", "hours": [f"{start:%H:%M}-{start + timedelta(hours=1):%H:%M}"]}

    rules = matrix_with(
        {"name": "automatic", "tools": ["sql"], "route": "auto"},
        {"name": "only-late", "tools": ["sql"], "route": "block", "outside": "late"},
        {"name": "asking", "tools": ["ask"], "route": "approval", "escalate": [{"outside": "early", "to": "on-call"}]},
    )
    return rules + yaml.safe_dump({"schedules": {"early": hours(moment - timedelta(hours=1)), "late": hours(moment)}})


def test_a_block_ends_its_agent_wakes_and_a_step_is_taken(make_server, size):
    server, change = make_server(size), datetime.now(UTC).replace(second=0, microsecond=0) + timedelta(minutes=30)
    server.apply_matrix(shifts_that_change_at(change))
    clock, agent, states = SteppedClock(server), server.agent(), Queue()
    server.start()
    unread, asking = (agent.submit(plain_card(tool)) for tool in ("sql", "ask"))
    assert (unread["status"], unread["next"]) == ("blocked", "wait")
    action = Secondkey(server.url, agent.token).action("sql", on_state=states.put, timeout=TIMEOUT_SECONDS)

    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(run, action)
        blocked = states.get(timeout=TIMEOUT_SECONDS)
        assert f"blocks this until {change:%Y-%m-%dT%H:%M}:00Z" in blocked.message
        clock.step(change.timestamp() - time.time() - 2)
        waiting.result(TIMEOUT_SECONDS / 2)

    assert datetime.fromisoformat(agent.read(blocked.id)["admission"]["at"]) >= change
    assert_fire_once(server, agent, [Timer(asking["id"], "escalated", change.timestamp())])
    wait_until(lambda: not server.query("SELECT 1 FROM approvals_card WHERE status = 'blocked'"), "the block to end")
    assert agent.read(unread["id"])["status"] == "auto_candidate"
    assert agent.read(asking["id"])["approvals_needed"][0]["reviewers"] == ["reviewers", "on-call"]
