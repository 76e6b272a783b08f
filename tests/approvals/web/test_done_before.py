"""Whoever is asked for an action that already took effect is told so, however that became known."""

import pytest

from tests.approvals.web.reading import visit
from tests.support.shop import charges, codes, refund


def observe(caller, card_id, effect):
    caller.post(f"cards/{card_id}/observations", {"effect": effect, "summary": "Looked", "evidence": [charges()]})


def asked_again(shop, agent=None):
    state = (agent or shop.bot).submit(refund())
    return state, visit(shop.ada, f"/cards/{state['id']}")


@pytest.mark.parametrize(("result", "observer"), [("unknown", "ada"), ("unknown", "bot"), ("failed", "ada")])
def test_an_action_that_was_observed_to_happen(shop, result, observer):
    shop.bot.report(first := shop.admitted(), result)
    observe(getattr(shop, observer), first, "happened")

    state, page = asked_again(shop)

    assert "repeated" in codes(state)
    assert "Already done once. The same action was observed to have taken effect" in page
    assert "Already done once" in page[f"item-{state['id']}"]
    assert ("It happened" if result == "unknown" else "Failed") in page["precedents"]


def test_an_action_that_was_done_by_hand_whichever_agent_asks(shop):
    shop.ada.decide(first := shop.waiting(), "take_over", reason="Mine")
    shop.ada.decide(first, "finish_takeover", result="done", reason="Paid at the desk")

    _state, page = asked_again(shop, shop.site.agent("other", ["production"]))

    assert "Already done once. ada already did the same action by hand" in page
    assert all(words in page["precedents"] for words in ("Done by hand", "Paid at the desk"))


def test_an_earlier_attempt_that_was_observed_on_the_card_itself(shop):
    card_id = shop.waiting(refund(prior_effect="unknown"))
    observe(shop.ada, card_id, "happened")

    assert "Already done once" in visit(shop.ada, f"/cards/{card_id}")


def test_no_warning_for_an_abandoned_takeover(shop):
    shop.ada.decide(first := shop.waiting(), "take_over", reason="Mine")
    shop.ada.decide(first, "finish_takeover", result="abandoned", reason="No time")

    assert "repeated" not in codes(asked_again(shop)[0])


def test_a_success_that_a_person_found_untrue_gives_way_to_an_earlier_one(shop):
    shop.bot.report(first := shop.admitted())
    shop.bot.report(second := shop.admitted())
    observe(shop.ada, second, "not_happened")
    assert [each["card"] for each in asked_again(shop)[0]["reasons"] if each["code"] == "repeated"] == [first]

    observe(shop.ada, first, "not_happened")
    assert "repeated" not in codes(asked_again(shop)[0])
