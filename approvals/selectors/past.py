"""How past cards were routed, a batch at a time."""

from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from typing import Any
from uuid import UUID

from django.db.models import Case, Exists, OuterRef, When
from django.db.models.functions import Length
from django.db.models.lookups import LessThan

from admission import jsontext
from admission.backtest import Circumstances, Example
from admission.card import Card as CardBody
from admission.decisions import Verdict
from admission.lifecycle import Status
from approvals.models import Card, Content, Decision, Routing

BATCH = 500
_SMALL_CARD = 8000


@dataclass
class PastRouting:
    card_id: UUID
    agent: str
    version: int
    at: datetime
    rejected: bool
    status_text: str
    facts: dict[str, Any]
    text: str | None
    content_id: int

    @property
    def status(self) -> Status:
        return Status(self.status_text)

    @property
    def circumstances(self) -> Circumstances:
        return Circumstances.model_validate(self.facts)

    def card(self) -> CardBody:
        text = self.text or Content.objects.values_list("text", flat=True).get(id=self.content_id)
        return CardBody.parse(jsontext.loads_stored(text))

    def example(self, card: CardBody) -> Example:
        tool, environment = card.subject.tool, card.environment or ""
        return Example(card=str(self.card_id), at=self.at, agent=self.agent, tool=tool, environment=environment)


def routings(after: UUID | None, until: datetime) -> list[PastRouting]:
    """One for each of the next cards that are not erased: that of its first complete revision, else of its first."""
    cards = Card.objects.filter(is_erased=False, created_at__lte=until, **{"id__gt": after} if after else {})
    card_ids = list(cards.order_by("id").values_list("id", flat=True)[:BATCH])
    refusals = Decision.objects.filter(card=OuterRef("card_id"), verdict__in=[Verdict.REJECT, Verdict.STOP])
    # Large cards are read one by one, so that a batch of them cannot fill the memory.
    small = Case(When(LessThan(Length("content__text"), _SMALL_CARD), then="content__text"))
    rows = Routing.objects.filter(card_id__in=card_ids, afresh=True, content__erased_by=None).order_by("card_id", "id")
    columns = rows.values_list(
        "card_id", "card__agent__name", "matrix_id", "at", Exists(refusals), "status", "facts", small, "content_id"
    )
    by_card = groupby((PastRouting(*row) for row in columns), key=lambda each: each.card_id)
    return [min(found, key=lambda each: each.status is Status.NEEDS_EVIDENCE) for _card_id, found in by_card]
