"""Celery fires each timer once, with nobody reading the card. The benchmark measures how late."""

from tests.support.timers import assert_fire_once, leave_one_of_each


def test_each_timer_fires_once(running, agent):
    """At the larger size two workers and two beats compete for every card, and no escalation fires twice."""
    timers = [timer for _ in range(5) for timer in leave_one_of_each(agent)]

    assert_fire_once(running, agent, timers)

    _reminded, escalated, expired, unreported = (agent.read(timer.card_id) for timer in timers[:4])
    assert escalated["status"] == "requires_approval"
    assert set(escalated["approvals_needed"][0]["reviewers"]) == {"reviewers", "on-call"}
    assert expired["status"] == "expired"
    assert unreported["outcome"]["result"] == "unknown"
