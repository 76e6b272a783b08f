"""What a failover ends. `tests/system/processes/test_failover.py` promotes a real replica."""

import pytest
from django.db import connection

from approvals.cards import failovers
from approvals.models import Event, Installation, StandingApproval
from tests.support.shop import card, codes, note
from tests.support.standing import Team, call


def fail_over():
    failovers._send_back_to_people(1, 2)


def test_whatever_writes_goes_to_a_person_and_a_read_stays_automatic(shop):
    approved, writing = shop.approved(), shop.waiting(note(order=8))
    reading = shop.waiting(card("orders.read", {"order": 9}))
    fail_over()
    for card_id in (approved, writing):
        state = shop.bot.preflight(card_id, expect=409)["state"]
        assert (state["next"], "open_in_backup" in codes(state)) == ("wait", True)
    assert shop.bot.preflight(reading)["allowed"] is True
    assert Event.objects.get(type="database_failed_over").data["approvals"] == 2


def test_a_new_card_for_the_same_action_is_held_too(shop):
    shop.bot.withdraw(first := shop.waiting(note(order=8)))
    shop.waiting(note())
    fail_over()
    assert "open_in_backup" in codes(shop.bot.submit(note()))
    assert (shop.status(first), shop.bot.submit(note(order=8))["status"]) == ("withdrawn", "auto_candidate")


def test_an_admission_is_not_replayed_and_its_report_is_taken(shop):
    card_id = shop.admitted()
    fail_over()
    assert shop.bot.preflight(card_id, expect=409)["code"] == "already_admitted"
    assert shop.bot.report(card_id)["outcome"]["result"] == "succeeded"


def test_a_standing_approval_ends(site):
    team = Team(site)
    team.run(team.give())
    fail_over()
    assert team.bot.submit(call())["status"] == "requires_approval"
    assert StandingApproval.objects.get().ending == "failed_over"


def test_a_postgresql_that_hides_its_timeline_can_still_be_used(shop, monkeypatch, caplog):
    if connection.vendor != "postgresql":
        pytest.skip("Only PostgreSQL has timelines.")
    monkeypatch.setattr(failovers, "_TIMELINE", "DO 'BEGIN RAISE feature_not_supported; END'")
    failovers._checked.clear()
    shop.admitted()
    assert (Installation.objects.get().timeline, "a failover cannot be noticed" in caplog.text) == (None, True)
