"""One page of one tab of the inbox: the list beside every card."""

from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from math import ceil

from django.db.models import QuerySet
from django.http import QueryDict
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from admission import lifecycle, limits, quorum
from approvals.display import labels
from approvals.models import Card
from approvals.selectors import surroundings
from approvals.selectors.inbox import Inbox, Tab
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
        """A tab or a page that does not exist gives the nearest that does."""
        self._inbox = inbox
        self.counts = inbox.counts()
        named = query.get("tab", "")
        self.tab = Tab(named) if named in tuple(Tab) else inbox.tab_of(open_card) if open_card else Tab.MINE
        self.count = self.counts.get(self.tab)
        self._last_page = _MOST_CLOSED_PAGES if self.count is None else ceil(self.count / PAGE_SIZE)
        self.page = max(1, min(whole_number(query, "page"), self._last_page))
        # Before the rows, so that a change between the two reads is sent again and not lost.
        self._versions = list(self._from_this_page(PAGE_SIZE + 1).values_list("id", "seq"))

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
        now, viewer, cards = timezone.now(), self._inbox.user, list(self._from_this_page(PAGE_SIZE))
        blocked = surroundings.blocked_by(cards, viewer) if self.tab is Tab.UNSETTLED else {}
        groups, rows = {each.name for each in viewer.deciding_groups}, []
        for card in cards:
            cautions = labels.cautions(card.body, card.state, now)
            if self.tab is Tab.MINE and any(each.by == viewer.username for each in card.state.requests):
                cautions.insert(0, labels.Label(_("Back for you"), "good"))
            if count := len(blocked.get(card.id, ())):
                cautions.append(labels.Label(ngettext("Blocks %d card", "Blocks %d cards", count) % count, "warn"))
            if self.tab is Tab.VERIFY and not card.state.looked_at:
                cautions.append(labels.Label(_("Not observed yet"), "warn"))
            undecided = lifecycle.allows(lifecycle.Act.REJECT, card.state.status)
            selectable = undecided and not groups.isdisjoint(quorum.eligible_groups(card.state))
            rows.append(Row(card, labels.nature(card.body, card.state), cautions, selectable))
        return rows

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
        """Changes when the list or a banner does, and costs no reading of what agents wrote."""
        banners = context.banners_fingerprint(self._inbox.user)
        return sha256(repr((self.counts, self._versions, banners)).encode()).hexdigest()[:16]

    def _from_this_page(self, most: int) -> QuerySet[Card]:
        return self._inbox.cards(self.tab)[self.first - 1 : self.first - 1 + most]
