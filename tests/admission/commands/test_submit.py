from datetime import timedelta

import pytest

from admission import engine
from admission.base.errors import OverLimit
from admission.card.document import Card
from tests.admission.world import AUTO, START, World, asks, body, invalid, refused, sent


def test_a_resubmission_is_the_same_body_in_any_spelling():
    card = World().submit(args={"n": 1}, key="k")
    same = body(args={"n": 1.0}, key="k", title="edit", environment="lab")
    assert card.apply(engine.Resubmit(sent(Card, same), card.card)).case.events == []
    with refused("key_reused") as caught:
        card.apply(engine.Resubmit(sent(Card, same | {"intent": "New"}), card.card))
    assert caught.value.details == {"differs": ["intent"]}


def test_a_revision_voids_votes_even_if_it_repeats_the_content():
    card = World().approved()
    digest = card.state.digest
    assert (card.revise().status, card.state.revision, card.state.votes) == ("requires_approval", 2, [])
    with refused("card_changed"):
        card.approve("ada", digest=digest)


def test_a_revision_keeps_the_key():
    card = World().submit(key="k")
    with invalid("/key"):
        card.revise(key="other")
    assert card.revise(key=None).card.key == "k"


@pytest.mark.parametrize(
    "close",
    [
        lambda card: card.withdraw(),
        lambda card: card.decide("ada", "stop"),
        lambda card: card.decide("ada", "take_over"),
        lambda card: card.preflight(),
    ],
)
def test_a_closed_card_cannot_be_revised(close):
    card = World().approved()
    close(card)
    with refused("card_closed"):
        card.revise()


@pytest.mark.parametrize(
    ("decision", "wait", "restarts"), [(None, 10, False), ("approve", 10, True), ("reject", 10, True), (None, 70, True)]
)
def test_when_a_revision_restarts_the_clocks(decision, wait, restarts):
    world = World(asks(expire_after="1h", escalate=[{"after": "20m"}]))
    card = world.submit()
    if decision:
        card.decide("ada", decision)
    world.wait(f"{wait}m")
    card.revise()
    since = world.now if restarts else START
    assert (card.due, card.state.expires_at) == (since + timedelta(minutes=20), since + timedelta(hours=1))


def test_a_refresh_keeps_digest_votes_and_validity():
    world = World()
    card = world.approved(evidence=[world.seen(version="v1", max_age="10m")])
    before = card.state
    world.wait("11m")
    assert card.status == "needs_evidence"
    assert card.refresh().status == "approved"
    assert (card.state.digest, card.state.valid_until, card.state.revision) == (before.digest, before.valid_until, 2)


@pytest.mark.parametrize(("old", "new"), [({}, {}), ({"version": "v1"}, {"version": "v2"}), ({}, {"version": "v1"})])
def test_a_new_date_is_no_refresh_without_the_same_version(old, new):
    world = World()
    card = world.approved(evidence=[world.seen(ago="1m", **old)])
    assert card.revise(evidence=[world.seen(**new)]).status == "requires_approval"


def test_a_refresh_cannot_carry_another_change():
    world = World()
    card = world.approved(args={"n": 1}, evidence=[world.seen(ago="1m", version="v1")])
    card.revise(action={"tool": "edit", "args": {"n": True}}, evidence=[world.seen(version="v1")])
    assert card.status == "requires_approval"


def test_a_refresh_does_not_revive_an_expired_approval():
    world = World()
    card = world.approved(evidence=[world.seen(version="v1", max_age="10m")])
    world.wait("2h")
    assert card.refresh().status == "requires_approval"


def test_the_limit_on_revisions_spares_refreshes():
    world = World()
    card = world.submit(evidence=[world.seen(ago="1m", version="v1")]).refresh()
    for _ in range(49):
        card.revise()
    with refused("too_many_revisions"):
        card.revise()
    world.wait("1m")
    assert card.refresh().state.revision == 52


def test_each_evidence_request_needs_an_answer_or_a_reason():
    world = World()
    card = world.submit().decide("ada", "request_evidence", items=["The diff", "The logs"])
    assert (card.status, card.next) == ("needs_evidence", "revise")
    assert "r2" in card.message
    assert card.revise(evidence=[world.seen(answers="R1")]).codes >= {"evidence_requested"}
    assert card.revise(unavailable={"r2": "Rotated away"}).status == "requires_approval"


def test_no_request_is_answered_in_advance():
    world = World()
    with invalid("/evidence/0/answers", "'r1'"):
        world.submit(evidence=[world.seen(answers="r1")])
    card = world.submit()
    with invalid("/unavailable/r1"):
        card.revise(unavailable={"r1": "No"})
    assert card.state.revision == 1


def test_withdrawing_ends_the_timers_and_can_be_repeated():
    card = World(asks(escalate=[{"after": "1m"}])).submit().withdraw().withdraw()
    assert (card.status, card.next, card.due, len(card.happened("withdrawn"))) == ("withdrawn", "stop", None, 1)


def test_an_admitted_card_cannot_be_withdrawn():
    with refused("card_closed"):
        World(AUTO).admitted().withdraw()


def test_the_limit_on_open_cards():
    world = World()
    world.open_card_limit = 2
    rejected = world.submit(args={"n": 1}).decide("ada", "reject")
    world.submit(args={"n": 2})
    world.submit(args={"n": 3})
    for more in (world.submit, rejected.revise):
        with refused("too_many_open_cards", OverLimit):
            more()
    assert world.submit(agent="rival").status == "requires_approval"


@pytest.mark.parametrize("rule", [AUTO, AUTO | {"limit": {"count": 2, "per": "1h"}}, asks(standing_for="1h")])
def test_admitting_at_submission_leaves_what_a_preflight_would(rule):
    one, two = World(rule), World(rule)
    process = {"mode": "argv", "cwd": "/srv"}
    if "standing_for" in rule:
        for world in (one, two):
            world.submit("edit", {"n": 1}, "db/a", execution=process).approve("ada", standing={"for": 60, "uses": 2})
    fields = {"execution": process, "evidence": [one.seen(version="v1")]}
    at_once = one.submit("edit", {"n": 1}, "db/a", attempt="try-1", **fields)
    in_two_calls = two.submit("edit", {"n": 1}, "db/a", **fields)
    in_two_calls.preflight(targets="db/a")
    assert (at_once.answer.allowed, at_once.status) == (True, "admitted")
    for name in ("state", "events", "blocks", "due"):
        assert getattr(at_once, name) == getattr(in_two_calls, name), name
    assert (one.history, one.uses, one.standing) == (two.history, two.uses, two.standing)


@pytest.mark.parametrize("attempt", [None, "try-1"])
def test_near_the_limit_of_open_cards_no_lock_is_taken_after_the_agents(attempt):
    """Ending a standing approval takes the action's lock, so that must already be held."""
    world, locks = World(asks(standing_for="1h")), []
    world.open_card_limit, look_up = 5, world.look_up
    world.look_up = lambda ticket, needs: locks.append((needs.lock_action, needs.lock_agent)) or look_up(ticket, needs)
    card = world.submit(attempt=attempt).decide("ada", "reject")
    first = card.action
    card.revise(action={"tool": "edit", "args": {"n": 2}}, prior_effect="unknown")
    assert [each for each in locks if any(each)] == [(first, True), (card.action, True)]
