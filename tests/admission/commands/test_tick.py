from datetime import timedelta

import pytest

from admission.card import lifecycle
from admission.card.lifecycle import Act, Actor, Status
from tests.admission.world import AUTO, START, World, asks, refused

STEPS = [{"after": "2h", "to": "on-call"}, {"after": "1h"}]


@pytest.mark.parametrize("rule", [asks(escalate=STEPS), asks(require="rollback"), {"name": "no", "route": "block"}])
def test_silence_expires_an_open_card_and_names_nobody(rule):
    world = World(rule)
    card = world.submit()
    world.wait("24h")
    with refused("card_closed"):
        card.approve("ada")
    assert (card.status, card.codes, card.next, card.due) == ("expired", {"timed_out"}, "stop", None)
    assert [(event.actor, event.person) for event in card.events if event.type == "expired"] == [("system", None)]


@pytest.mark.parametrize(("expires_in", "hours"), [("1h", 1), ("9d", 24)])
def test_the_caller_can_only_shorten_the_deadline(expires_in, hours):
    assert World().submit(expires_in=expires_in).state.expires_at == START + timedelta(hours=hours)


def test_a_new_matrix_can_bring_the_deadline_into_the_past():
    world = World()
    card = world.submit()
    world.wait("2h")
    world.apply(defaults={"expire_after": "1h"})
    assert card.status == "expired"


def test_following_the_due_times_fires_each_step_once():
    world = World(asks(escalate=STEPS))
    card, timeline = world.submit(), []
    while card.due:
        world.now, before = card.due, len(card.events)
        card.read()
        card.read()
        timeline += [((world.now - START) / timedelta(hours=1), event.type) for event in card.events[before:]]
    assert timeline == [(1, "reminded"), (2, "escalated"), (24, "expired")]


def test_a_late_sweep_fires_what_it_missed_but_not_for_a_rule_that_is_met():
    world = World(asks("met", escalate=STEPS), asks("open", reviewers="dba", escalate=STEPS))
    card = world.approved()
    world.wait("5h")
    assert card.happened("reminded") == [{"rule": "open", "after": "1h"}]
    assert card.happened("escalated") == [{"rule": "open", "after": "2h", "to": "on-call"}]


def test_escalation_is_timed_from_when_people_were_first_asked():
    world = World(asks(require="rollback", escalate=STEPS))
    card = world.submit()
    world.wait("5h")
    assert card.revise(rollback="Undo").due == world.now + timedelta(hours=1)


@pytest.mark.parametrize(
    "start", [lambda world: world.submit().decide("ada", "take_over"), lambda world: world.admitted().report("unknown")]
)
def test_takeovers_and_unknown_effects_never_lapse(start):
    world = World(AUTO)
    card = start(world)
    for _ in range(10):
        world.now = card.due
        card.read()
    assert len(card.happened("reminded")) == 10
    assert world.submit().status == "blocked"


def test_no_move_of_the_system_grants_an_approval():
    for act, move in lifecycle.MOVES.items():
        assert move.actor is not Actor.SYSTEM or move.end.isdisjoint({Status.APPROVED, Status.ADMITTED}), act
    with pytest.raises(lifecycle.IllegalMove):
        lifecycle.checked(Act.REROUTE, Status.REQUIRES_APPROVAL, Status.APPROVED)
