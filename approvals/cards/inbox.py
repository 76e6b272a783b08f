"""Queries for the inbox's tabs. Each reads an index that closed cards do not slow down.

Most of a long backlog is cards on which nobody has decided yet. Those are counted and listed by `Card.inbox_key`, from
the index alone. Only the cards without a key are tested one by one, against their audiences, votes and blocks.
"""

import json
from datetime import datetime, timedelta
from enum import StrEnum
from functools import cached_property, reduce
from operator import or_
from typing import Any, NamedTuple
from uuid import UUID

from django.db import connection
from django.db.models import Case, Count, Exists, F, Max, OuterRef, Q, QuerySet, Value, When
from django.utils import timezone

from admission.card.facts import BlockKind
from admission.card.lifecycle import Status, Verdict
from admission.routing import audience
from approvals.cards import queries
from approvals.models import ActionBlock, Audience, Card, Decision, User

RECENT = timedelta(days=7)
"""How long a closed card stays in the inbox."""
_MANY_CARDS = 200
_MOST_PARTS = 20


class Tab(StrEnum):
    MINE = "mine"
    WAITING = "waiting"
    """The card is open, and is blocked or waits for its agent or for other people."""
    UNSETTLED = "unsettled"
    """Its effect is unknown, or a person has taken it over."""
    VERIFY = "verify"
    """It ran, and its result awaits acceptance."""
    CLOSED = "closed"


class CardVersion(NamedTuple):
    """The columns from which a list can see whether a card's row has to be rendered again."""

    id: UUID
    seq: int
    is_open: bool
    created_at: datetime
    changed_at: datetime
    expires_at: datetime
    agent__name: str
    matrix_id: int
    """A new version may give it another title, with no event."""


class Inbox:
    """One person's view of the cards, for one request. Each card that they may see is under one tab at most."""

    def __init__(self, user: User) -> None:
        self.user, self.groups = user, set(user.deciding_groups.values_list("name", flat=True))

    def counts(self) -> dict[str, int]:
        """Counts the cards of each tab. Closed ones are not counted, since that would get slower with each."""
        counts: dict[str, int] = dict.fromkeys((Tab.MINE, Tab.WAITING, Tab.UNSETTLED), 0)
        if "" in self._count_by_key:
            tab = Case(*(When(test, then=Value(tab.value)) for tab, test in self._conditions.items()))
            counts.update(self._without_key.annotate(tab=tab).values_list("tab").annotate(cards=Count("*")))
        for key, count in self._count_by_key.items():
            if key and (keyed_tab := self._tab_of_key(key)):
                counts[keyed_tab] += count
        return counts | {Tab.VERIFY: self._parts(Tab.VERIFY)[0].count()}

    def page(self, tab: Tab, start: int, stop: int) -> list[CardVersion]:
        """Lists the cards that came back for this person, then the others, oldest first. Closed ones newest first."""
        returned = list(self._returned(tab).values_list(*CardVersion._fields))
        others = self._slice(tab, max(0, start - len(returned)), max(0, stop - len(returned)))
        return [CardVersion(*row) for row in (*returned[start:stop], *others)]

    def waiting_ids(self) -> list[UUID]:
        """Lists all the cards that wait for this person, newest first."""
        mine = reduce(or_, self._parts(Tab.MINE), self._returned(Tab.MINE))
        return list(mine.order_by("-created_at").values_list("id", flat=True))

    def tab_of(self, card: Card) -> Tab:
        if not card.needs_attention:
            return Tab.VERIFY if card.awaits_acceptance else Tab.CLOSED
        if card.inbox_key:
            return self._tab_of_key(card.inbox_key) or Tab.CLOSED
        row = self._without_key.filter(pk=card.pk)
        return next((tab for tab, test in self._conditions.items() if row.filter(test).exists()), Tab.CLOSED)

    def count_before(self, card: Card, tab: Tab) -> int:
        """Counts the cards that come before this one in its tab. The closed ones are too many to count."""
        if tab is Tab.CLOSED:
            return 0
        if card.id in (returned := list(self._returned(tab).values_list("id", flat=True))):
            return returned.index(card.id)
        return len(returned) + sum(part.filter(created_at__lt=card.created_at).count() for part in self._parts(tab))

    def next_after(self, card: Card, tab: Tab) -> UUID | None:
        """Finds the card to open once this one is decided."""
        other = ~Q(pk=card.pk)
        rows = (
            self._returned(tab).filter(other).values_list("id")[:1]
            or self._slice(tab, 0, 1, other, Q(created_at__gte=card.created_at))
            or self._slice(tab, 0, 1, other)
        )
        return rows[0][0] if rows else None

    def _returned(self, tab: Tab) -> QuerySet[Card]:
        """The cards that wait for this person again after they asked for evidence. These lead their tab."""
        if tab is not Tab.MINE or "" not in self._count_by_key:
            return Card.objects.none()
        return self._without_key.filter(self._conditions[tab], self._asked_for_evidence).order_by("created_at")

    def _slice(self, tab: Tab, start: int, stop: int, *conditions: Q) -> QuerySet[Card, tuple[Any, ...]]:
        """Merges the tab's parts by a union. For an OR, the database would sort every card to find the first."""
        order = "-changed_at" if tab is Tab.CLOSED else "created_at"
        parts = [part.filter(*conditions).values_list(*CardVersion._fields) for part in self._parts(tab)]
        if len(parts) > 1 and connection.vendor == "postgresql":
            # SQLite passes the order and the limit down to each part by itself.
            parts = [part.order_by(order)[:stop] for part in parts]
        return parts[0].union(*parts[1:], all=True).order_by(order)[start:stop]

    def _parts(self, tab: Tab) -> list[QuerySet[Card]]:
        """Splits the tab's cards, but for the returned ones, into parts that each have an index."""
        if tab in (Tab.VERIFY, Tab.CLOSED):
            settled = queries.visible_to(self.user).filter(needs_attention=False, awaits_acceptance=tab is Tab.VERIFY)
            return [settled if tab is Tab.VERIFY else settled.filter(changed_at__gte=timezone.now() - RECENT)]
        keys = [key for key in self._count_by_key if key and self._tab_of_key(key) is tab]
        # The index is ordered only within one key, so a key with many cards is a part of its own.
        common = [key for key in keys if self._count_by_key[key] > _MANY_CARDS][:_MOST_PARTS]
        key_sets = [{key} for key in common] + [set(keys).difference(common)]
        parts = [Card.objects.filter(needs_attention=True, inbox_key__in=each) for each in key_sets if each]
        if "" in self._count_by_key:
            others = self._without_key.filter(self._conditions[tab])
            parts.append(others.exclude(self._asked_for_evidence) if tab is Tab.MINE else others)
        return parts or [Card.objects.none()]

    @cached_property
    def _count_by_key(self) -> dict[str, int]:
        return dict(Card.objects.filter(needs_attention=True).values_list("inbox_key").annotate(cards=Count("*")))

    def _tab_of_key(self, key: str) -> Tab | None:
        """Returns None if this person may not see the cards with this key."""
        status, *groups = json.loads(key)
        if not self.groups.isdisjoint(groups):
            return Tab.MINE if status == Status.REQUIRES_APPROVAL else Tab.WAITING
        return Tab.WAITING if audience.sees_every_card(self.user.rights) else None

    @cached_property
    def _without_key(self) -> QuerySet[Card]:
        return queries.visible_to(self.user).filter(needs_attention=True, inbox_key="")

    @cached_property
    def _conditions(self) -> dict[Tab, Q]:
        """The test for each tab of the cards that need attention. `_tab_of_key` must agree with it."""
        routed_here = Audience.objects.filter(card=OuterRef("pk"), current=True, group__in=self.groups)
        unknown_effect = ActionBlock.objects.filter(card=OuterRef("pk"), kind=BlockKind.EFFECT_UNKNOWN)
        # Usernames are in lower case, so it does no harm that SQLite ignores case here.
        has_voted = Q(finished_voters__contains=f"\n{self.user.username}\n")
        mine = Q(status=Status.REQUIRES_APPROVAL) & ~has_voted & Q(Exists(routed_here))
        unsettled = Q(is_open=False) | Q(Exists(unknown_effect))
        return {Tab.MINE: mine, Tab.UNSETTLED: unsettled, Tab.WAITING: ~mine & ~unsettled}

    @cached_property
    def _asked_for_evidence(self) -> Exists:
        # The sum keeps SQLite off the index by person, through which it would read all that they ever decided.
        asked = Decision.objects.filter(card=OuterRef("pk"), verdict=Verdict.REQUEST_EVIDENCE)
        return Exists(asked.alias(person=F("by_id") + 0).filter(person=self.user.id))


def latest_change() -> datetime | None:
    latest: datetime | None = Card.objects.aggregate(latest=Max("changed_at"))["latest"]
    return latest
