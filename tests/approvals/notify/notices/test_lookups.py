"""People hear of a card once it has its facts, and of an effect only if the server could not confirm it."""

import pytest

from approvals.models import User
from approvals.notify import receivers
from tests.support.looking_up import read_due, refund


@pytest.fixture
def told(orders, clock, heard):
    """Lets time pass, with the worker's readings, and returns what reached the reviewer."""
    receivers.set_email(None, User.objects.get(username="ada"), "ada@example.com")

    def told(*durations):
        subjects = []
        for each in durations:
            clock.advance(each)
            subjects += heard("1s").values()
            read_due()
        return subjects

    return told


def test_a_card_is_new_to_people_only_when_it_has_its_facts(orders, told):
    orders.service.mode = "down"
    orders.refund()
    assert told("1s", "1s", "3m") == []
    orders.service.mode = None
    assert told("1m", "3m") == ["New card"]


def test_whoever_approved_is_asked_again_when_the_facts_change(orders, told):
    approved = orders.approved()
    told("3m")
    orders.service.refund(7, 5)
    orders.agent.preflight(approved["id"], expect=409)
    assert len(told("3m")) == 1


@pytest.mark.parametrize("result", ["unknown", None])
@pytest.mark.parametrize(("happened", "subjects"), [(True, []), (False, ["Effect unknown"])])
def test_a_lost_reply_is_told_only_if_the_effect_is_not_seen(orders, told, clock, result, happened, subjects):
    orders.use(automatic=True)
    state = orders.agent.post("cards?admit=1", refund(), expect=201)
    if result:
        orders.agent.report(state["id"], result)
    else:
        clock.advance("1h")
    assert told("10s") == []
    if happened:
        orders.service.refund(7, 100)
    assert told("1m", "3m") == subjects
    assert orders.agent.read(state["id"])["unsettled"] is not happened
