"""The cards that were ticked in the inbox, each with the digest that was on the screen."""

import re
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Self
from uuid import UUID

from django.core.exceptions import BadRequest
from django.utils import timezone
from django.utils.translation import gettext as _

from admission.card import document
from admission.card.lifecycle import Verdict
from admission.permissions import can_be_selected, check_bulk_size
from admission.state.card_state import CardState
from approvals.cards import services
from approvals.cards.queries import for_list, is_due, visible_to, with_content
from approvals.display.values import oversized
from approvals.display.values.previews import SHARE_OF_PAGE
from approvals.display.wording import labels
from approvals.display.wording.reasons import in_words
from approvals.models import Card, User
from approvals.web.cards.page import disguises

_TICKED = re.compile(r"([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}):(\w{1,64})", re.ASCII)
_SHOWN = ("action", "execution", "scope", "access", "title")


@dataclass(frozen=True)
class Reading:
    """What is read of a card before it is approved among others. It holds none of the parts that may be large."""

    body: document.Card
    state: CardState
    pieces_of_evidence: int
    disguises: list[str]

    @classmethod
    def of(cls, card: Card) -> Self:
        body = document.Card.parse({name: part for name, part in card.content.value.items() if name in _SHOWN})
        return cls(body, card.state, len(card.body.evidence), disguises(card))

    @property
    def action(self) -> dict[str, Any]:
        return dict(self.body.subject)

    @property
    def effects(self) -> list[labels.Label]:
        return labels.effects_of(self.state.requirements)


@dataclass(frozen=True)
class Chosen:
    card: Card
    digest: str
    reading: Reading | None = None


@dataclass(frozen=True)
class Skipped:
    card: Card | None
    """None if this person may not see it."""
    why: str


class Selection:
    def __init__(self, user: User, verdict: Verdict, ticked: list[str]) -> None:
        """Raises `Invalid` if there are none or too many."""
        check_bulk_size(len(ticked))
        self._user, self._verdict = user, verdict
        self.chosen: list[Chosen] = []
        self.skipped: list[Skipped] = []
        self.is_stale = False
        """Some are left out only until the person has confirmed who they are."""
        digests = dict(map(_parsed, ticked))
        found = for_list(visible_to(user)).in_bulk(digests)
        for card_id, digest in digests.items():
            if (card := found.get(card_id)) is None:
                self.skipped.append(Skipped(None, _("It does not exist, or was not routed to your groups.")))
            elif verdict is Verdict.APPROVE and card.gist.has_large_arguments:
                self._skip_large(card)
            else:
                self.chosen.append(Chosen(card, digest))

    def leave_out_large(self) -> None:
        """Before an approval is recorded. These cannot have been on the page that the person read."""
        candidates, self.chosen = self.chosen, []
        for each in candidates:
            if self._verdict is Verdict.APPROVE and _too_large(with_content().get(id=each.card.id)):
                self._skip_large(each.card)
            else:
                self.chosen.append(each)

    def sift(self, signed_in_at: datetime | None) -> None:
        """Leaves out, before the person reads them, the cards that would be refused as they now stand."""
        candidates, self.chosen = self.chosen, []
        groups = {each.name for each in self._user.deciding_groups}
        for each in candidates:
            if self._verdict is Verdict.REJECT and _is_as_ticked(each, groups):
                self.chosen.append(each)
                continue
            # Only one body at a time is kept, since each may be a megabyte.
            card, may = services.refresh(each.card.id, self._user, signed_in_at)
            if self._verdict is Verdict.APPROVE and _too_large(card):
                self._skip_large(each.card)
            elif refusal := may.why_refused_in_bulk(self._verdict, each.digest):
                self.skipped.append(Skipped(each.card, in_words(refusal.reason)))
            elif refusal := may.stale_sign_in(self._verdict):
                self.skipped.append(Skipped(each.card, in_words(refusal.reason)))
                self.is_stale = True
            else:
                self.chosen.append(
                    replace(each, reading=Reading.of(card)) if self._verdict is Verdict.APPROVE else each
                )

    def _skip_large(self, card: Card) -> None:
        self.skipped.append(Skipped(card, _("It is too large to show whole among others.")))


def _is_as_ticked(chosen: Chosen, groups: set[str]) -> bool:
    """Then its row says enough for a rejection, and its body need not be read."""
    card = chosen.card
    unchanged = card.state.digest == chosen.digest and not is_due(card, timezone.now())
    return unchanged and can_be_selected(card.state, groups)


def _parsed(ticked: str) -> tuple[UUID, str]:
    if not (parts := _TICKED.fullmatch(ticked)):
        raise BadRequest("Not a card and its digest.")
    return UUID(parts[1]), parts[2]


def _too_large(card: Card) -> bool:
    shown = [card.content.value.get(name) for name in _SHOWN]
    return card.body.action is not None and oversized.too_large(
        [*shown, card.state.requirements.targets], SHARE_OF_PAGE
    )
