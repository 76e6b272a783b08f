"""A clock that is set back lengthens nothing."""

import pytest
from django.utils import timezone

from approvals.audit import verify
from approvals.audit.chain import Walk
from approvals.cards import clock_steps, sweep
from approvals.models import Event, Installation
from tests.support.shop import note, refund
from tests.support.standing import Team, call


@pytest.fixture(autouse=True)
def watching(clock, clock_watch):
    clock_watch()


def undated():
    return refund(environment="test", evidence=[])


def steps():
    return [each.data["seconds"] for each in Event.objects.filter(type="clock_stepped_back").order_by("id")]


@pytest.mark.parametrize(("step", "later", "status"), [("1h", "3m", 200), ("1h", "5m", 409), ("2m", "5m", 409)])
def test_an_approval_lasts_as_long_as_it_would_have(shop, clock, step, later, status):
    card_id = shop.approved(undated())
    clock.advance("6m")
    sweep.sweep()
    clock.step_back(step)
    sweep.sweep()
    clock.advance(later)
    assert shop.bot.preflight(card_id, expect=status)["allowed"] is (status == 200)
    verify.verify(Walk())


def test_the_preflight_notices_the_step_without_a_sweep(shop, clock, caplog):
    card_id = shop.approved(undated())
    clock.advance("11m")
    shop.waiting(note(order=8))
    clock.step_back("1h")
    assert shop.bot.preflight(card_id, expect=409)["code"] == "approval_expired"
    assert (steps(), "set back by 3600 s" in caplog.text) == ([3600], True)


def test_reminders_reports_and_replays_keep_their_time(shop, clock):
    waiting = shop.waiting(refund(600, order=8, environment="test", evidence=[]))
    admitted = shop.admitted(undated())
    clock.step_back("1h")
    sweep.sweep()
    clock.advance("2m")
    assert shop.bot.preflight(admitted, expect=409)["code"] == "already_admitted"
    clock.advance("29m")
    sweep.sweep()
    assert (shop.event_types(waiting)[-1], shop.event_types(admitted)[-1]) == ("reminded", "outcome_unknown")


def test_a_standing_approval_that_ran_out_does_not_come_back(site, clock):
    team = Team(site)
    team.run(team.give(lasts="10m"))
    clock.advance("20m")
    sweep.sweep()
    clock.step_back("15m")
    assert team.bot.submit(call())["status"] == "requires_approval"


def test_of_several_processes_only_one_moves_the_deadlines(site, clock):
    processes = [clock_steps.ClockMonitor() for _ in range(3)]
    for count in (1, 2):
        clock.step_back("1m")
        for each in processes:
            each.check()
        assert steps() == [60] * count
        clock.advance("1m")
        for each in processes:
            each.check()


def test_small_steps_add_up(site, clock):
    for expected in ([], [6]):
        clock.step_back("3s")
        sweep.sweep()
        assert steps() == expected


def test_a_step_while_the_server_was_down_is_followed_at_its_start(shop, clock, clock_watch):
    card_id = shop.approved(undated())
    Installation.objects.update(swept_at=timezone.now())
    clock.step_back("1h")
    assert shop.bot.http.get("/readyz").status_code == 503
    clock_watch()
    sweep.sweep()
    clock.advance("11m")
    assert shop.status(card_id) == "expired"
