"""Submits cards with near deadlines, and sees their timers fire without reading them through the API."""

from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from tests.support.cards import matrix_with, plain_card
from tests.support.process import wait_until


def _asking(name, **terms):
    return {"name": name, "tools": [name], "route": "approval"} | terms


MATRIX = matrix_with(
    _asking("escalating", escalate=[{"after": "1s"}, {"after": "2s", "to": "on-call"}]),
    _asking("expiring", expire_after="2s"),
    {"name": "unreported", "tools": ["unreported"], "route": "auto", "report_within": "2s"},
)


@dataclass(frozen=True)
class Timer:
    card_id: str
    event_type: str
    due: float


def timestamp(text):
    return datetime.fromisoformat(text).timestamp()


def leave_to_escalate(agent):
    state = agent.submit(plain_card("escalating"))
    submitted = timestamp(state["expires_at"]) - 24 * 3600
    return [Timer(state["id"], "reminded", submitted + 1), Timer(state["id"], "escalated", submitted + 2)]


def leave_to_expire(agent):
    state = agent.submit(plain_card("expiring"))
    return [Timer(state["id"], "expired", timestamp(state["expires_at"]))]


def leave_unreported(agent):
    state = agent.preflight(agent.submit(plain_card("unreported"))["id"])
    return [Timer(state["id"], "outcome_unknown", timestamp(state["admission"]["report_by"]))]


def leave_one_of_each(agent):
    return leave_to_escalate(agent) + leave_to_expire(agent) + leave_unreported(agent)


def have_fired(server, timers):
    rows = server.query("SELECT card_id, type FROM approvals_event WHERE card_id IS NOT NULL")
    stored = {(str(UUID(str(card_id))), event_type) for card_id, event_type in rows}
    return all((timer.card_id, timer.event_type) in stored for timer in timers)


def lateness(server, agent, timers):
    """Waits until the sweep has fired them all, checks that each fired once, and gives how late, in seconds."""
    wait_until(lambda: have_fired(server, timers), "the timers to fire", interval=0.25)
    delays = []
    for timer in timers:
        fired = [event for event in agent.events(timer.card_id) if event["type"] == timer.event_type]
        assert len(fired) == 1, (timer, fired)
        delays.append(timestamp(fired[0]["at"]) - timer.due)
    return delays


def assert_fire_once(server, agent, timers):
    assert min(lateness(server, agent, timers)) >= 0, "A timer fired early"
