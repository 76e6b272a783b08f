"""Celery fires each timer once and on time, with nobody reading the card."""

import time
from dataclasses import dataclass
from datetime import datetime

import pytest

from tests.support.cards import matrix_with, plain_card
from tests.support.process import wait_until

ALLOWED_DELAY = 2

MATRIX = matrix_with(
    {
        "name": "unanswered",
        "tools": ["unanswered"],
        "route": "approval",
        "escalate": [{"after": "1s"}, {"after": "2s", "to": "on-call"}],
        "expire_after": "5s",
    },
    {"name": "unreported", "tools": ["unreported"], "route": "auto", "report_within": "2s"},
    {"name": "escalating", "tools": ["escalating"], "route": "approval", "escalate": [{"after": "2s", "to": "on-call"}]},
    {"name": "expiring", "tools": ["expiring"], "route": "approval", "expire_after": "2s"},
)


@dataclass
class Timer:
    card_id: str
    event_type: str
    due: float


def timestamp(text):
    return datetime.fromisoformat(text).timestamp()


def leave_unanswered(agent):
    state = agent.submit(plain_card("unanswered"))
    expiry = timestamp(state["expires_at"])
    return [
        Timer(state["id"], "reminded", expiry - 4),
        Timer(state["id"], "escalated", expiry - 3),
        Timer(state["id"], "expired", expiry),
    ]


def leave_unreported(agent):
    state = agent.preflight(agent.submit(plain_card("unreported"))["id"])
    return [Timer(state["id"], "outcome_unknown", timestamp(state["admission"]["report_by"]))]


def leave_to_escalate(agent):
    card_id = agent.submit(plain_card("escalating"))["id"]
    return [Timer(card_id, "escalated", timestamp(agent.events(card_id)[0]["at"]) + 2)]


def leave_to_expire(agent):
    state = agent.submit(plain_card("expiring"))
    return [Timer(state["id"], "expired", timestamp(state["expires_at"]))]


def sleep_until(moment):
    time.sleep(max(0, moment - time.time()))


def assert_fired_once_on_time(agent, timers, running_since=0):
    # A read applies deadlines too. Reading only when the time is up makes an event that the read wrote a late one.
    sleep_until(max(running_since, *(timer.due for timer in timers)) + ALLOWED_DELAY + 0.1)
    for timer in timers:
        fired = [timestamp(event["at"]) for event in agent.events(timer.card_id) if event["type"] == timer.event_type]
        assert len(fired) == 1, timer
        assert timer.due < fired[0] <= max(timer.due, running_since) + ALLOWED_DELAY, timer


@pytest.fixture(scope="module", params=["embedded", "larger"])
def server(request, make_shared_server):
    server = make_shared_server(request.param)
    server.apply_matrix(MATRIX)
    return server.start()


def test_each_timer_fires_once_and_on_time(server):
    """On the larger size two workers and two beats compete for every card, and no escalation fires twice."""
    agent = server.agent("punctual")
    timers = []
    for _ in range(5):
        timers += leave_unanswered(agent) + leave_unreported(agent)

    assert_fired_once_on_time(agent, timers)

    assert agent.read(timers[0].card_id)["status"] == "expired"
    assert agent.read(timers[-1].card_id)["outcome"]["result"] == "unknown"


def test_restart_does_not_lose_the_queue(server):
    agent = server.agent("interrupted")
    fired_before = leave_to_escalate(agent)
    wait_until(lambda: agent.events(fired_before[0].card_id)[-1]["type"] == "escalated", "the escalation")
    due_while_down = leave_to_escalate(agent) + leave_to_expire(agent) + leave_unreported(agent)

    server.kill()
    if redis := getattr(server, "redis", None):
        redis.kill()
        redis.start()
    sleep_until(due_while_down[-1].due)
    server.start()

    assert_fired_once_on_time(agent, fired_before + due_while_down, running_since=time.time())
    assert agent.read(fired_before[0].card_id)["status"] == "requires_approval"


def test_no_silent_stall_when_redis_restarts(make_server):
    server = make_server("larger")
    server.apply_matrix(MATRIX)
    agent = server.start().agent()

    server.redis.kill()
    during_outage = leave_to_escalate(agent)
    wait_until(lambda: agent.http.get("/readyz").status_code == 503, "/readyz to fail", interval=0.25)
    server.redis.start()
    wait_until(lambda: agent.http.get("/readyz").status_code == 200, "/readyz to recover")

    recovered = time.time()
    assert_fired_once_on_time(agent, during_outage + leave_to_escalate(agent), running_since=recovered)


def test_deadline_is_not_left_to_the_worker(make_server):
    server = make_server("larger")
    server.apply_matrix(MATRIX)
    server.start(workers=0)
    agent, ada = server.agent(), server.person("ada")
    state = agent.submit(plain_card("expiring"))
    sleep_until(timestamp(state["expires_at"]) + 0.1)

    ada.decide(state["id"], "approve", digest=state["digest"], expect=409)

    assert agent.read(state["id"])["status"] == "expired"
    assert agent.preflight(state["id"], expect=409)["allowed"] is False
    assert agent.http.get("/readyz").status_code == 503
