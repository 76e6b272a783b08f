from tests.admission.world import World, asks, refused

STEPS = [{"after": "10m"}, {"after": "1h", "to": "on-call"}, {"after": "2h", "to": "reviewers"}]


def world(*away, **keys):
    found = World(asks(reviewers="dba", **{"escalate": STEPS} | keys))
    found.away = set(away)
    return found


def reached(card):
    return [each["to"] for each in card.happened("escalated")]


def test_a_card_escalates_at_once_and_only_as_far_as_somebody_who_is_there():
    card = world("dee", "dan").submit()
    assert [each.type for each in card.events][-1] == "escalated"
    assert reached(card) == ["on-call"]
    with refused("not_eligible"):
        card.approve("ada")
    assert reached(world("dee", "dan", "oz").submit()) == ["on-call", "reviewers"]


def test_one_reviewer_who_is_there_is_waited_for_until_they_have_voted():
    card = world("dee", count=2).submit()
    assert reached(card) == []
    assert card.approve("dan").events[-1].type == "escalated"


def test_without_a_step_nobody_else_is_let_in_and_the_absent_may_still_decide():
    card = world("dee", "dan", escalate=[]).submit()
    with refused("not_eligible"):
        card.approve("oz")
    assert card.approve("dee").status == "approved"


def test_a_step_taken_early_does_not_fire_again():
    deserted = world("dee", "dan")
    card = deserted.submit()
    deserted.wait("90m")
    assert reached(card) == ["on-call"]
