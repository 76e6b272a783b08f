"""Rules and escalation steps that follow a schedule. The world starts at 10:00 on a Tuesday in Berlin."""

from datetime import UTC, datetime, timedelta

import pytest

from admission import engine
from tests.admission.shop import refund, shop
from tests.admission.world import AUTO, World, asks, invalid, refused

OFFICE = {"timezone": "Europe/Berlin", "hours": ["Mon-Fri 09:00-18:00"]}
LUNCH = OFFICE | {"hours": ["12:00-13:00", "08:00-09:30"]}
CLOSES, OPENS = datetime(2031, 3, 4, 17, tzinfo=UTC), datetime(2031, 3, 5, 8, tzinfo=UTC)
INSTANT = timedelta.resolution
AT_NIGHT = {"name": "closed", "route": "block", "outside": "office"}
BY_DAY = AUTO | {"during": "office"}
TO_ON_CALL = {"outside": "office", "to": "on-call"}


def at(moment, *rules, **more):
    world = World(*rules, schedules={"office": OFFICE, "lunch": LUNCH}, **more)
    world.now = moment
    return world


@pytest.mark.parametrize(
    ("moment", "is_open"), [(CLOSES - INSTANT, True), (CLOSES, False), (OPENS - INSTANT, False), (OPENS, True)]
)
def test_hours_include_their_start_and_not_their_end(moment, is_open):
    assert (at(moment, BY_DAY).submit().status == "auto_candidate") is is_open
    assert (at(moment, AUTO | {"outside": "office"}).submit().status == "auto_candidate") is not is_open
    assert (at(moment, AUTO, AT_NIGHT).submit().status == "blocked") is not is_open


def test_an_approval_rule_has_no_hours():
    with invalid("/rules/0/during", "add a step"):
        at(OPENS, asks(during="office"))


@pytest.mark.parametrize(("rules", "status"), [([BY_DAY], "requires_approval"), ([AUTO, AT_NIGHT], "blocked")])
def test_hours_are_checked_again_at_preflight(rules, status):
    card = at(CLOSES - INSTANT, *rules).submit()
    assert card.due == CLOSES
    card.world.now = CLOSES
    with refused("policy_changed"):
        card.preflight()
    assert (card.state.status, card.next) == (status, "wait")


@pytest.mark.parametrize("rules", [[BY_DAY], [AUTO, AT_NIGHT]])
@pytest.mark.parametrize("at_submission", [False, True])
def test_hours_that_end_while_an_admission_waits_for_its_lock_refuse_it(rules, at_submission):
    world = at(CLOSES - INSTANT, *rules)
    look_up = world.look_up

    def slowly(ticket, needs):
        world.now = CLOSES if needs.lock_action else world.now
        return look_up(ticket, needs)

    world.look_up = slowly
    if at_submission:
        assert not world.submit(attempt="try-1").answer.allowed
    else:
        card = world.submit()
        with refused("policy_changed"):
            card.preflight()


def test_an_answer_is_not_repeated_once_the_hour_blocks():
    card = at(CLOSES - INSTANT, AUTO, AT_NIGHT).admitted()
    card.world.now = CLOSES
    with refused("policy_changed"):
        card.preflight()


def test_a_card_that_went_to_a_person_for_the_hour_stays_with_them():
    card = at(CLOSES, BY_DAY).submit()
    card.world.now = OPENS
    assert card.status == "requires_approval"


@pytest.mark.parametrize("rule", [AUTO, BY_DAY])
def test_a_card_that_only_the_hour_blocks_waits_and_is_routed_again(rule):
    card = at(CLOSES, rule, AT_NIGHT).submit()
    assert (card.status, card.next, card.due) == ("blocked", "wait", OPENS)
    assert card.reason("blocked_by_rule").until == OPENS
    assert "until 2031-03-05T08:00:00Z" in card.message
    card.world.now = OPENS
    assert card.codes == {"auto_candidate"}
    card.preflight()


@pytest.mark.parametrize(("expires_in", "step"), [("15h", "stop"), ("15h1s", "wait")])
def test_it_is_told_to_stop_if_the_block_outlasts_its_deadline(expires_in, step):
    assert at(CLOSES, AUTO, AT_NIGHT).submit(expires_in=expires_in).next == step


def test_it_is_told_to_stop_if_something_else_blocks_it_too():
    assert at(CLOSES, AT_NIGHT, {"name": "never", "route": "block"}).submit().next == "stop"


def test_blocks_that_overlap_end_together_or_never():
    card = at(CLOSES, AUTO, AT_NIGHT, {"name": "break", "route": "block", "during": "lunch"}).submit()
    assert card.reason("blocked_by_rule").until == OPENS + timedelta(minutes=30)

    card = at(CLOSES, AUTO, AT_NIGHT, {"name": "open", "route": "block", "during": "office"}).submit()
    assert (card.reason("blocked_by_rule").until, card.next) == (None, "stop")


def test_a_block_by_the_hour_voids_the_votes():
    card = at(CLOSES - INSTANT, asks(valid_for="1d"), AT_NIGHT).approved()
    card.world.now = CLOSES
    assert card.status == "blocked"
    card.world.now = OPENS
    assert (card.status, card.state.votes) == ("requires_approval", [])


def test_a_new_version_lifts_a_block_by_the_hour():
    card = at(CLOSES, AUTO, AT_NIGHT).submit()
    card.world.apply(AUTO)
    assert card.status == "auto_candidate"


def test_a_step_is_taken_as_soon_as_it_is_outside_its_hours():
    world = shop()
    world.now = CLOSES - timedelta(minutes=10)
    card = refund(world, 600)
    assert card.due == CLOSES
    with refused("not_eligible"):
        card.approve("oz")
    world.now = CLOSES
    assert [each["to"] for each in card.happened("escalated")] == ["on-call"]
    assert [each["to"] for each in refund(world, 600).happened("escalated")] == ["on-call"]


def test_a_step_that_came_due_is_taken_however_late_the_sweep():
    card = at(CLOSES - INSTANT, asks(escalate=[TO_ON_CALL])).submit()
    card.world.now = OPENS
    assert card.approve("oz").status == "approved"


def test_a_step_with_after_waits_for_both():
    step = TO_ON_CALL | {"after": "1h"}
    assert at(CLOSES, asks(escalate=[step])).submit().due == CLOSES + timedelta(hours=1)
    next_evening = CLOSES + timedelta(days=1)
    assert at(OPENS - timedelta(minutes=30), asks(escalate=[step])).submit().due == next_evening


def test_a_night_that_the_card_spent_with_its_agent_takes_no_step():
    card = at(CLOSES - INSTANT, asks(escalate=[TO_ON_CALL])).submit().decide("ada", "request_evidence", items="More")
    card.world.now = OPENS
    card.revise(unavailable={"r1": "Gone"})
    assert (card.status, card.happened("escalated")) == ("requires_approval", [])


def test_hours_stay_on_the_wall_when_the_clock_is_set_back():
    card = at(CLOSES - timedelta(minutes=10), asks(escalate=[TO_ON_CALL])).submit()
    card.world.now -= timedelta(hours=2)
    card.apply(engine.ShiftClock(timedelta(hours=2)))
    card.read()
    assert card.due == CLOSES


def test_a_question_takes_a_card_off_its_trial_and_into_the_block():
    world = at(CLOSES, AUTO, AT_NIGHT)
    world.put_on_trial("1d")
    card = world.submit(evidence=[world.seen(version="v1")])
    with refused("approval_evidence_mismatch"):
        card.preflight(evidence_versions={"e1": "v2"})
    assert card.decide("ada", "request_evidence", items="More").status == "blocked"
