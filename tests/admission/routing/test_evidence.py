from datetime import timedelta

import pytest

from admission.routing import evidence
from tests.admission.world import AUTO, START, World, asks


@pytest.mark.parametrize(("own", "matrix"), [("100m", "24h"), ("24h", "100m"), (None, "100m")])
@pytest.mark.parametrize(
    ("age", "freshness"),
    [(-301, "not_ready"), (-300, "fresh"), (4499, "fresh"), (4500, "aging"), (6000, "aging"), (6001, "stale")],
)
def test_freshness_follows_the_smaller_age(own, matrix, age, freshness):
    world = World(AUTO | {"max_evidence_age": matrix})
    card = world.submit(evidence=[world.seen(max_age=own, observed_at=(START - timedelta(seconds=age)).isoformat())])
    assert [each.freshness for each in evidence.ages(card.card, card.state.requirements.terms, START)] == [freshness]
    assert card.status == ("auto_candidate" if freshness in ("fresh", "aging") else "needs_evidence")


def test_one_undated_item_is_named():
    world = World(AUTO)
    card = world.submit(evidence=[world.seen(), world.seen("undated", observed_at=None)])
    assert "undated" in card.reason("evidence_not_ready").message


def test_evidence_dated_ahead_does_not_ripen():
    world = World(AUTO)
    card = world.submit(evidence=[world.seen(observed_at="2031-03-04T10:00:00Z")])
    world.wait("1h")
    assert card.status == "needs_evidence"


def test_a_waiting_card_is_due_when_its_evidence_goes_stale():
    world = World(asks())
    card = world.submit(evidence=[world.seen(max_age="10m")])
    world.now = card.due
    assert world.now - START < timedelta(minutes=10, seconds=1)
    assert (card.status, card.next) == ("needs_evidence", "revise")
