"""The cards that were ticked in the inbox, each with the digest that was on the screen."""

import re
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

from django.core.exceptions import BadRequest
from django.utils.translation import gettext as _

from admission import together
from admission.decisions import Verdict, stale_sign_in
from approvals.display import bulk, labels
from approvals.display.reasons import in_words
from approvals.models import Card, User
from approvals.selectors.cards import visible_to
from approvals.services import cards
from approvals.web.card_page import disguises

_TICKED = re.compile(r"([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}):(\w{1,64})", re.ASCII)
# A card among others gets this fraction of the room that it has on its own page.
_SHARE = 20


@dataclass(frozen=True)
class Chosen:
    card: Card
    digest: str

    @property
    def action(self) -> dict[str, Any]:
        return dict(self.card.body.subject)

    @property
    def effects(self) -> list[labels.Label]:
        return labels.effects_of(self.card.state.demands)

    @property
    def disguises(self) -> list[str]:
        return disguises(self.card)


@dataclass(frozen=True)
class Skipped:
    card: Card | None
    """None if this person may not see it."""
    why: str


class Selection:
    def __init__(self, user: User, verdict: Verdict, ticked: list[str]) -> None:
        """Raises `Invalid` if there are none or too many."""
        together.check_count(len(ticked))
        self._user, self._verdict = user, verdict
        self.chosen: list[Chosen] = []
        self.skipped: list[Skipped] = []
        self.is_stale = False
        """Some are left out only until the person has confirmed who they are."""
        digests = dict(map(_parsed, ticked))
        found = visible_to(user).in_bulk(digests)
        for card_id, digest in digests.items():
            if (card := found.get(card_id)) is None:
                self.skipped.append(Skipped(None, _("It does not exist, or was not routed to your groups.")))
            elif verdict is Verdict.APPROVE and _too_large(card):
                self.skipped.append(Skipped(card, _("It is too large to show whole among others.")))
            else:
                self.chosen.append(Chosen(card, digest))

    def sift(self, signed_in_at: datetime | None) -> None:
        """Leaves out, before the person reads them, the cards that would be refused as they now stand."""
        candidates, self.chosen = self.chosen, []
        for each in candidates:
            card, case = cards.look(each.card.id, self._user)
            case.signed_in_at = signed_in_at
            if refusal := together.obstacle(case, self._user.username, self._verdict, each.digest):
                self.skipped.append(Skipped(card, in_words(refusal.reason)))
            elif refusal := stale_sign_in(case, self._verdict):
                self.skipped.append(Skipped(card, in_words(refusal.reason)))
                self.is_stale = True
            else:
                self.chosen.append(Chosen(card, each.digest))


def _parsed(ticked: str) -> tuple[UUID, str]:
    if not (parts := _TICKED.fullmatch(ticked)):
        raise BadRequest("Not a card and its digest.")
    return UUID(parts[1]), parts[2]


def _too_large(card: Card) -> bool:
    shown = [card.content.value.get(name) for name in ("action", "execution", "scope", "access", "title")]
    return card.body.action is not None and bulk.too_large([*shown, card.state.demands.targets], _SHARE)
