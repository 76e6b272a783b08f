"""Loads past cards and their routings for a backtest, in batches."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache, partial
from itertools import groupby
from typing import Any
from uuid import UUID

from django.db.models import Case, Exists, F, OuterRef, Q, When
from django.db.models.functions import Length
from django.db.models.lookups import LessThan

from admission.analysis.backtest import Example, Outcome
from admission.analysis.replay import PastCard
from admission.base import jsontext
from admission.card.document import Card as CardBody
from admission.card.lifecycle import Status, Verdict
from admission.policy.matrix import Matrix
from admission.state.card_state import CardState
from admission.state.events import Circumstances
from approvals.models import Card, Content, Decision, MatrixVersion, Routing
from approvals.models.summaries import Way

BATCH = 500
_SMALL_TEXT = 8000


@dataclass
class PastRouting:
    card_id: UUID
    agent: str
    version: int
    revision: int
    at: datetime
    approved: bool
    rejected: bool
    admitted_at: datetime | None
    way: str | None
    status: str
    facts: dict[str, Any]
    text: str | None
    content_id: int
    state_text: str | None
    """The card's state, if people were asked and no later version has added to its requirements."""

    def past_card(self, load_version: Callable[[int], Matrix]) -> PastCard:
        text = self.text or Content.objects.values_list("text", flat=True).get(id=self.content_id)
        card = CardBody.parse(jsontext.loads_stored(text))
        where = {"tool": card.subject.tool, "environment": card.environment or ""}
        state = CardState.model_validate_json(self.state_text) if self.state_text else None
        approvals = state.requirements.approvals if state and state.revision == self.revision else ()
        return PastCard(
            card=card,
            example=Example(card=str(self.card_id), at=self.at, agent=self.agent, content=self.content_id, **where),
            circumstances=Circumstances.model_validate(self.facts),
            recorded=Outcome.of(Status(self.status), approvals),
            version=partial(load_version, self.version),
            asked=self.way == Way.ASKED,
            covered=self.way == Way.COVERED,
            approved=self.approved or self.way == Way.COVERED,
            rejected=self.rejected,
            admitted=self.admitted_at is not None,
        )


def batches(after: UUID | None, until: datetime) -> Iterator[tuple[Iterator[PastCard], UUID]]:
    """Yields batches of the cards after this one, oldest first, each with the id of its last card."""
    load_version = lru_cache(maxsize=2)(lambda number: MatrixVersion.objects.get(number=number).matrix)
    while batch := routings(after, until):
        after = batch[-1].card_id
        yield (each.past_card(load_version) for each in batch), after


def routings(after: UUID | None, until: datetime) -> list[PastRouting]:
    """Returns a routing for each of the next unerased cards: of its first complete revision, or else its first."""
    cards = Card.objects.filter(is_erased=False, created_at__lte=until)
    if after:
        since = Card.objects.values_list("created_at", flat=True).get(id=after)
        cards = cards.filter(created_at__gte=since).exclude(created_at=since, id__lte=after)
    card_ids = list(cards.order_by("created_at", "id").values_list("id", flat=True)[:BATCH])
    decisions = Decision.objects.filter(card=OuterRef("card_id"))
    as_routed = Q(status=Status.REQUIRES_APPROVAL, card__matrix=F("matrix"))
    rows = Routing.objects.filter(card_id__in=card_ids, afresh=True, content__erased_by=None).order_by("card_id", "id")
    columns = rows.values_list(
        *("card_id", "card__agent__name", "matrix_id", "revision", "at"),
        Exists(decisions.filter(verdict=Verdict.APPROVE)),
        Exists(decisions.filter(verdict__in=[Verdict.REJECT, Verdict.STOP])),
        *("card__admitted_at", "card__summary__way", "status", "facts"),
        # Large cards are read one by one, so that a batch of them cannot fill the memory.
        Case(When(LessThan(Length("content__text"), _SMALL_TEXT), then="content__text")),
        "content_id",
        Case(When(as_routed & Q(LessThan(Length("card__state_text"), _SMALL_TEXT)), then="card__state_text")),
    )
    by_card = groupby((PastRouting(*row) for row in columns), key=lambda each: each.card_id)
    chosen = {card_id: min(found, key=lambda each: each.status == Status.NEEDS_EVIDENCE) for card_id, found in by_card}
    return [chosen[card_id] for card_id in card_ids if card_id in chosen]


def card_before_latest(count: int) -> UUID | None:
    """Returns the card that exactly `count` cards follow, or None if there are no more than that."""
    newest_first = Card.objects.filter(is_erased=False).order_by("-created_at", "-id")
    return newest_first.values_list("id", flat=True)[count : count + 1].first()


def arguments(examples: Iterable[Example]) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yields the examples' unerased arguments by content id, one at a time, since each may be a megabyte."""
    for content_id in {each.content for each in examples if each.content}:
        if content := Content.objects.filter(id=content_id, erased_by=None).first():
            yield content_id, CardBody.parse(content.value).subject.args
