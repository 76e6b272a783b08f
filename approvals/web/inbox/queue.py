"""One page of one tab of the inbox: the list beside every card."""

from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from math import ceil
from uuid import UUID

from django.http import QueryDict
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from admission.base import limits
from admission.permissions import can_be_selected
from approvals.cards import related
from approvals.cards.inbox import Inbox, Tab
from approvals.cards.queries import for_list
from approvals.display.wording import labels
from approvals.models import Card
from approvals.web import context
from approvals.web.forms import whole_number

# So that a whole page can be decided at once.
PAGE_SIZE = limits.CARDS_TOGETHER
# Closed cards have no count from which to know their last page.
_MOST_CLOSED_PAGES = 200


@dataclass(frozen=True)
class Row:
    card: Card
    effects: list[labels.Label]
    cautions: list[labels.Label]
    selectable: bool


class Queue:
    def __init__(self, inbox: Inbox, query: QueryDict, open_card: Card | None = None) -> None:
        """Without a tab or a page, it is where the open card is. One that does not exist gives the nearest."""
        self._inbox = inbox
        self.counts = inbox.counts()
        named = query.get("tab", "")
        self.tab = Tab(named) if named in tuple(Tab) else inbox.tab_of(open_card) if open_card else Tab.MINE
        self.count = self.counts.get(self.tab)
        self._last_page = _MOST_CLOSED_PAGES if self.count is None else ceil(self.count / PAGE_SIZE)
        page = whole_number(query, "page")
        if open_card and not page and self._last_page > 1:
            page = inbox.count_before(open_card, self.tab) // PAGE_SIZE + 1
        self.page = max(1, min(page, self._last_page))
        # Before the rows, so that a change between the two reads is sent again and not lost.
        versions = inbox.cards(self.tab).values_list("id", "seq")
        self._versions = [] if self.count == 0 else list(versions[self.first - 1 : self.first + PAGE_SIZE])

    @property
    def tabs(self) -> list[dict[str, object]]:
        names = {
            Tab.MINE: _("For me"),
            Tab.WAITING: _("Waiting"),
            Tab.UNSETTLED: _("To settle"),
            Tab.VERIFY: _("To verify"),
            Tab.CLOSED: _("Closed"),
        }
        return [{"name": tab, "label": label, "count": self.counts.get(tab)} for tab, label in names.items()]

    @cached_property
    def rows(self) -> list[Row]:
        now, viewer, ids = timezone.now(), self._inbox.user, [card_id for card_id, _seq in self._versions[:PAGE_SIZE]]
        found = for_list(Card.objects.all()).in_bulk(ids)
        cards = [found[card_id] for card_id in ids]
        blocked = related.blocked_by(cards, viewer) if self.tab is Tab.UNSETTLED else {}
        groups, rows = set(self._inbox.groups), []
        for card in cards:
            cautions = labels.cautions(card.gist, card.state, now)
            if self.tab is Tab.MINE and any(each.by == viewer.username for each in card.state.requests):
                cautions.insert(0, labels.Label(_("Back for you"), "good"))
            if count := len(blocked.get(card.id, ())):
                cautions.append(labels.Label(ngettext("Blocks %d card", "Blocks %d cards", count) % count, "warn"))
            if self.tab is Tab.VERIFY and not card.state.looked_at:
                cautions.append(labels.Label(_("Not observed yet"), "warn"))
            selectable = can_be_selected(card.state, groups)
            rows.append(Row(card, labels.nature(card.kind, card.state), cautions, selectable))
        return rows

    @property
    def first_id(self) -> UUID | None:
        return self._versions[0][0] if self._versions else None

    @property
    def has_selectable(self) -> bool:
        return any(row.selectable for row in self.rows)

    @property
    def first(self) -> int:
        return (self.page - 1) * PAGE_SIZE + 1

    @property
    def last(self) -> int:
        return self.first + len(self.rows) - 1

    @property
    def has_more(self) -> bool:
        return len(self._versions) > PAGE_SIZE and self.page < self._last_page

    @cached_property
    def fingerprint(self) -> str:
        """Changes when the list or a banner does. The counts of other tabs have a fingerprint of their own."""
        pages = self.count if self.page > 1 or self.has_more else None
        return _digest(self._versions, pages, context.banners_fingerprint(self._inbox.user))

    @property
    def counts_fingerprint(self) -> str:
        return _digest(self.counts)


def _digest(*parts: object) -> str:
    return sha256(repr(parts).encode()).hexdigest()[:16]
