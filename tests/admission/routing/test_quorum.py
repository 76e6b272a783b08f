import pytest

from admission.base.errors import Forbidden
from tests.admission.world import AUTO, World, asks, refused


def joins(after, group="on-call"):
    return [{"after": after, "to": group}]


def test_one_person_is_not_two():
    card = World(asks(count=2)).submit().approve("ada")
    with refused("already_voted"):
        card.approve("ada")
    assert card.status == "requires_approval"
    assert card.approve("ben").status == "approved"


def test_each_rule_must_be_met_and_one_vote_can_meet_several():
    world = World(asks("a"), asks("b", reviewers="dba"))
    assert world.submit().approve("ada", "ben").status == "requires_approval"
    world.members["dba"].add("ada")
    assert world.approved().status == "approved"


@pytest.mark.parametrize("decision", ["approve", "reject", "take_over", "stop"])
def test_only_the_rules_reviewers_decide(decision):
    card = World(asks(reviewers="dba", escalate=joins("1h"))).submit()
    for person in ("ada", "oz", "admin"):
        with refused("not_eligible", Forbidden):
            card.decide(person, decision)


def test_the_default_reviewers_can_stop_an_automatic_card():
    assert World(AUTO).submit().decide("ada", "stop").status == "stopped"


@pytest.mark.parametrize("person", ["olga", "ben"])
def test_owner_and_requester_are_not_independent(person):
    card = World(asks(independent=True)).submit(requested_by=" Ben ")
    with refused("not_independent", Forbidden):
        card.approve(person)
    assert card.decide(person, "reject").status == "rejected"


def test_the_owner_counts_only_where_independence_is_not_asked():
    card = World(asks("a"), asks("b", independent=True)).submit().approve("olga")
    assert card.status == "requires_approval"
    assert card.approve("ada").status == "approved"


def test_the_card_says_when_nobody_can_approve():
    world = World(asks(count=2, independent=True))
    assert "quorum_unreachable" not in world.submit().codes
    assert "quorum_unreachable" in world.submit(requested_by="ada").codes


def test_a_vote_ends_with_its_authors_membership_and_does_not_return():
    world = World()
    card = world.approved()
    world.members["reviewers"].remove("ada")
    with refused("policy_changed"):
        card.preflight()
    world.members["reviewers"].add("ada")
    assert card.status == "requires_approval"
    assert (card.approve("ada").status, card.state.ballot) == ("approved", 2)


def test_a_vote_that_no_longer_counts_is_not_cited():
    world = World()
    card = world.approved()
    world.members["reviewers"].remove("ada")
    card.approve("ben").preflight()
    assert card.happened("admitted")[0]["approvers"] == ["ben"]
    assert card.reason("approved").message == "Approved by ben."


def test_an_escalation_opens_only_its_own_rule():
    world = World(asks("a", escalate=joins("1h")), asks("b", reviewers="dba"))
    card = world.submit()
    world.wait("1h")
    assert card.approve("oz").status == "requires_approval"
    assert card.approve("dee").status == "approved"


def test_neither_an_escalation_nor_a_new_membership_widens_an_earlier_vote():
    world = World(asks("a"), asks("b", reviewers="dba", escalate=joins("1h", "reviewers")))
    card = world.approved()
    world.wait("1h")
    world.members["dba"].add("ada")
    assert card.status == "requires_approval"
    assert card.approve("ada").status == "approved"


def test_a_matrix_that_delays_an_escalation_governs_a_waiting_card():
    world = World(asks(escalate=joins("1h")))
    card = world.submit()
    world.apply(asks(escalate=joins("3h")))
    world.wait("1h")
    assert card.approve("oz").status == "requires_approval"
    world.wait("2h")
    assert card.status == "requires_approval"
    assert card.approve("oz").status == "approved"
