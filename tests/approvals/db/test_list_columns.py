"""A closed card's body is parsed only when it has to be. What its row repeats of it must stay true all the same."""

from django.utils import timezone

from approvals.display.values import previews
from approvals.models import Card
from tests.approvals.audit.test_erasure import erase, observe
from tests.support.shop import MATRIX, refund


def gist_of(card_id):
    """Returns the stored gist, after comparing the row with what the body and the state give."""
    card = Card.objects.get(id=card_id)
    body = card.body
    assert (card.kind, card.tool, card.environment) == (body.kind, body.subject.tool, body.environment)
    assert card.gist == previews.gist(body, card.state, timezone.now())
    return card.gist


def test_a_takeover_shows_its_target_until_it_ends_and_an_erasure_takes_the_arguments(shop):
    card_id = shop.waiting()
    shop.ada.decide(card_id, "take_over", reason="Mine")
    assert gist_of(card_id).first_target == "orders/7"
    erase(card_id)
    assert gist_of(card_id).arguments == ()
    shop.ada.decide(card_id, "finish_takeover", reason="Done", result="done")
    assert gist_of(card_id).first_target == ""


def test_an_unknown_effect_shows_its_target_until_it_is_settled(shop):
    card_id = shop.admitted()
    assert gist_of(card_id).first_target == ""
    shop.bot.report(card_id, "unknown")
    assert gist_of(card_id).first_target == "orders/7"
    observe(shop.ada, card_id)
    assert (gist_of(card_id).first_target, gist_of(card_id).arguments) == ("", ("order 7", "amount 100"))


def test_a_pending_acceptance_shows_its_criterion_until_it_is_decided(shop):
    shop.site.apply_matrix(MATRIX.replace("require: [scope, evidence]", "require: []\n    verify: true"))
    card_id = shop.admitted(refund(success_criteria=["Refunded once"]))
    shop.bot.report(card_id)
    assert gist_of(card_id).first_criterion == "Refunded once"
    observe(shop.ada, card_id)
    shop.ada.decide(card_id, "accept")
    assert gist_of(card_id).first_criterion == ""
