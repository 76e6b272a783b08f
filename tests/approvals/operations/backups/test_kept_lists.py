"""An upgrade fills in what lists show of the cards that an earlier release stored."""

from django.utils import timezone

from approvals.display.values import previews
from approvals.models import Card
from tests.support import kept


def test_every_kept_card_gets_its_gist(sample, run_in, tmp_path):
    run_in(tmp_path / "old", "migrate")

    with kept.working_in(tmp_path / "old"):
        cards = list(Card.objects.all())
        assert [card.gist for card in cards] == [previews.gist(card.body, card.state, timezone.now()) for card in cards]
        assert any(card.gist.arguments for card in cards)
