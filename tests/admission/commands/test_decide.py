from datetime import timedelta

import pytest

from admission.commands import decide
from tests.admission.world import AUTO, START, World, asks, invalid, refused, sent


@pytest.mark.parametrize(
    ("fields", "pointer", "cause"),
    [
        ({"decision": "reject", "reason": " \r\n"}, "/reason", "required"),
        ({"decision": "stop"}, "/reason", "required"),
        ({"decision": "take_over"}, "/reason", "required"),
        ({"decision": "finish_takeover", "reason": "x"}, "/result", "required"),
        ({"decision": "request_evidence", "items": [""]}, "/items", "required"),
        ({"decision": "approve", "digest": None}, "/digest", "required"),
        ({"decision": "approve", "acknowledged": "false"}, "/acknowledged", "true or false"),
        ({"decision": "approve", "items": "x"}, "/items", "request_evidence"),
        ({"decision": "accept", "args": {}}, "/args", "'approve'"),
        ({"decision": "approve", "standing": {"for": "1h"}}, "/standing/uses", "required"),
        ({"decision": "approved"}, "/decision", "'approve'"),
    ],
)
def test_malformed_decisions(fields, pointer, cause):
    with invalid(pointer, cause):
        sent(decide.Decision, {"digest": "d"} | fields)


def test_a_mild_approval_needs_no_reason_or_acknowledgement():
    card = World().submit().decide("ada", " APPROVE ", reason=None)
    assert (card.status, card.next, card.happened("decided")[0]["decision"]) == ("approved", "preflight", "approve")


@pytest.mark.parametrize("fields", [{"tool": "drop"}, {"tool": "uncatalogued"}, {"unknowns": "x"}])
def test_a_grave_approval_must_be_acknowledged(fields):
    card = World().submit(**fields)
    with invalid("/acknowledged"):
        card.decide("ada", "approve")
    assert card.state.votes == []


@pytest.mark.parametrize(("asked", "deadline", "minutes"), [("10m", "9h", 30), ("5h", "9h", 80), (None, "25m", 25)])
def test_an_approval_lives_from_its_last_vote_and_can_only_be_shortened(asked, deadline, minutes):
    world = World(asks(count=2, expire_after=deadline))
    card = world.submit().approve("ada", valid_for=asked)
    world.wait("20m")
    assert card.approve("ben").state.valid_until == START + timedelta(minutes=minutes)


def test_one_rejection_ends_it_for_good():
    world = World(asks(count=2))
    card = world.approved().decide("ben", "reject", reason="Too wide", rejects="Scope", suggestion="One table")
    world.wait("30d")
    assert (card.status, card.next) == ("rejected", "stop")
    assert "ben rejected the scope: Too wide. Try instead: One table." in card.message
    with refused("card_closed") as caught:
        card.approve("olga")
    assert "ben rejected" in str(caught.value)


def test_a_late_rejection_is_told_of_the_approval_and_a_stop_revokes_it():
    card = World().approved()
    with refused("already_decided") as caught:
        card.decide("ben", "reject")
    assert "ada" in str(caught.value)
    with refused("not_approved"):
        card.decide("ben", "stop").preflight()


@pytest.mark.parametrize("result", ["done", "abandoned"])
def test_a_finished_takeover_never_runs(result):
    card = World().approved().decide("ben", "take_over").decide("ada", "finish_takeover", result=result)
    assert (card.status, card.next, card.state.takeover.result, card.due) == ("taken_over", "stop", result, None)
    with refused("card_closed"):
        card.decide("ben", "finish_takeover", result="handed_back")
    with refused("not_approved"):
        card.preflight()


@pytest.mark.parametrize("rule", [AUTO, asks()])
def test_a_card_handed_back_needs_a_revision_and_then_a_person(rule):
    world = World(rule)
    card = world.submit() if rule is AUTO else world.approved()
    card.decide("ben", "take_over")
    world.wait("3d")
    assert card.decide("ben", "finish_takeover", result="handed_back").status == "needs_evidence"
    assert card.state.expires_at == world.now + timedelta(days=1)
    assert card.revise().status == "requires_approval"


def test_an_admitted_card_is_taken_over_only_on_an_unknown_outcome():
    card = World(AUTO).admitted()
    with refused("card_closed"):
        card.decide("ada", "take_over")
    card.report("unknown").decide("ada", "take_over")
    with refused("observation_needed"):
        card.decide("ada", "finish_takeover", result="handed_back")
    card.observe("not_happened", "ada").decide("ada", "finish_takeover", result="handed_back")
    assert (card.status, card.next) == ("admitted", "stop")
    with refused("already_admitted"):
        card.preflight()


def test_what_a_person_is_offered():
    card = World(asks(count=2)).approved()
    assert card.permissions("ada").verdicts == ["reject", "request_evidence", "take_over", "stop"]
    assert "approve" in card.permissions("ben").verdicts
    assert card.permissions("dee").verdicts == []
