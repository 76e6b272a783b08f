from datetime import timedelta

import pytest

from admission.card.facts import Agent, Pause
from tests.admission.world import AUTO, OPEN_CONTRACT, START, World, asks, refused

BLOCK = {"name": "never", "route": "block"}
EVERYTHING = Pause(None, None, "Incident")


@pytest.mark.parametrize(
    ("agent", "environment", "covered"),
    [(None, None, True), ("bot", None, True), (None, "lab", True), ("rival", None, False), ("bot", "live", False)],
)
def test_a_pause_blocks_new_cards_until_it_ends(agent, environment, covered):
    world = World(AUTO)
    world.pauses = [Pause(agent, environment, "Incident")]
    card = world.submit()
    assert (card.status, card.next) == (("blocked", "wait") if covered else ("auto_candidate", "preflight"))
    world.pauses = []
    assert card.status == "auto_candidate"


def test_a_pause_refuses_approvals_and_preflights_but_not_a_no():
    world = World()
    waiting, approved, doomed = world.submit(), world.approved(), world.submit("read")
    world.pauses = [EVERYTHING]
    with refused("paused"):
        waiting.approve("ada")
    with refused("paused"):
        approved.preflight()
    assert (waiting.status, approved.status) == ("requires_approval", "approved")
    assert doomed.decide("ada", "reject").status == "rejected"
    world.pauses = []
    assert approved.preflight() is False


def test_a_refresh_during_a_pause_is_blocked_and_loses_its_votes():
    world = World()
    card = world.approved(evidence=[world.seen(ago="1m", version="v1")])
    world.pauses = [EVERYTHING]
    assert card.refresh().status == "blocked"
    world.pauses = []
    assert card.status == "requires_approval"


def test_the_first_row_that_holds_wins():
    world = World(AUTO | {"require": "rollback"}, BLOCK | {"when": "has(args.bad)"})
    card = world.submit(args={"bad": 1}, prior_effect="unknown")
    assert card.codes >= {"blocked_by_rule", "action_card_incomplete", "effect_unknown"}
    assert (card.status, card.next) == ("blocked", "stop")
    assert card.revise(action={"tool": "edit"}).status == "needs_evidence"
    assert (card.revise(rollback="Undo").status, card.next) == ("blocked", "observe")


@pytest.mark.parametrize(
    ("rules", "contract", "status"),
    [
        ([asks(count=2)], OPEN_CONTRACT, "requires_approval"),
        ([asks(reviewers="dba")], OPEN_CONTRACT, "requires_approval"),
        ([asks(independent=True)], OPEN_CONTRACT, "requires_approval"),
        ([asks(require="rollback")], OPEN_CONTRACT, "needs_evidence"),
        ([BLOCK], OPEN_CONTRACT, "blocked"),
        ([asks()], {"require": []}, "blocked"),
    ],
)
def test_a_stricter_matrix_governs_an_approved_card_for_good(rules, contract, status):
    world = World(asks())
    card = world.submit().approve("olga")
    world.apply(*rules, contract=contract)
    for _ in range(2):
        with refused("policy_changed"):
            card.preflight()
        assert card.status == status
        world.apply(asks())


def test_a_looser_matrix_waits_for_a_revision():
    world = World(asks(count=2, expire_after="1h"))
    card = world.submit().approve("ada")
    world.apply(asks(count=1, expire_after="9h"))
    assert (card.status, card.state.expires_at) == ("requires_approval", START + timedelta(hours=1))
    world.apply(AUTO)
    assert card.status == "requires_approval"
    assert card.revise().status == "auto_candidate"


def test_old_requirements_stand_beside_new_ones():
    world = World(asks())
    card = world.submit()
    world.apply(asks(reviewers="dba"))
    assert card.approve("dee").status == "requires_approval"
    assert card.approve("ada").status == "approved"


def test_an_unrelated_change_keeps_an_approval():
    world = World(asks())
    card = world.approved()
    world.apply(asks(), BLOCK | {"tools": "drop"})
    assert card.preflight() is False


def test_an_automatic_card_loses_its_rule_or_its_grant():
    world = World(AUTO)
    ours, theirs = world.submit("read"), world.submit("read", agent="rival")
    world.agents["rival"] = Agent("rival", frozenset())
    world.apply()
    for card, status in [(ours, "requires_approval"), (theirs, "blocked")]:
        with refused("policy_changed"):
            card.preflight()
        assert card.status == status


def test_reading_a_card_changes_nothing():
    world = World(AUTO, asks(when="args.absent", count=9))
    card = world.submit("drop", unknowns="x", prior_effect="unknown", evidence=[world.seen(ago="2d")])
    before = card.state, len(card.events), len(world.history)
    assert (card.read(), len(card.events), len(world.history)) == before
