"""The lists of the inbox. Each is read through an index that old cards do not weigh on."""

from datetime import datetime, timedelta
from enum import StrEnum
from functools import cached_property

from django.db.models import Case, Count, Exists, F, Max, OuterRef, Q, QuerySet, Value, When
from django.utils import timezone

from admission.card.facts import BlockKind
from admission.card.lifecycle import Status, Verdict
from approvals.cards import queries
from approvals.models import ActionBlock, Audience, Card, Decision, User

RECENT = timedelta(days=7)
"""How long a closed card stays in the inbox."""


class Tab(StrEnum):
    MINE = "mine"
    WAITING = "waiting"
    """Open, and with its agent, with other people or blocked."""
    UNSETTLED = "unsettled"
    """Its effect is unknown, or a person has taken it over."""
    VERIFY = "verify"
    """It ran, and its result awaits acceptance."""
    CLOSED = "closed"


class Inbox:
    """One person's view of the cards. Each card that they may see is under one tab at most."""

    def __init__(self, user: User) -> None:
        self.user = user

    def cards(self, tab: Tab) -> QuerySet[Card]:
        """Oldest first, after those that return with evidence for this person. Closed ones newest first."""
        settled = queries.visible_to(self.user).filter(needs_attention=False)
        if tab is Tab.CLOSED:
            recent = Q(awaits_acceptance=False, changed_at__gte=timezone.now() - RECENT)
            return settled.filter(recent).order_by("-changed_at")
        if tab is Tab.VERIFY:
            return settled.filter(awaits_acceptance=True).order_by("created_at")
        found = self._current.filter(self._conditions[tab])
        return (
            found.order_by(self._asked_for_evidence.desc(), "created_at")
            if tab is Tab.MINE
            else found.order_by("created_at")
        )

    def counts(self) -> dict[str, int]:
        """Closed cards are not counted, since that would get slower with each one."""
        tab = Case(*(When(self._conditions[tab], then=Value(tab.value)) for tab in (Tab.MINE, Tab.UNSETTLED)))
        found = dict(self._current.annotate(tab=tab).values_list("tab").annotate(cards=Count("*")))
        return {
            Tab.MINE: found.get(Tab.MINE, 0),
            Tab.WAITING: found.get(None, 0),
            Tab.UNSETTLED: found.get(Tab.UNSETTLED, 0),
            Tab.VERIFY: self.cards(Tab.VERIFY).count(),
        }

    def tab_of(self, card: Card) -> Tab:
        if not card.needs_attention:
            return Tab.VERIFY if card.awaits_acceptance else Tab.CLOSED
        return next((tab for tab in self._conditions if self.cards(tab).filter(pk=card.pk).exists()), Tab.CLOSED)

    def count_before(self, card: Card, tab: Tab) -> int:
        """How many cards stand before this one in its tab. The closed ones are too many to count."""
        if tab is Tab.CLOSED:
            return 0
        earlier = Q(created_at__lt=card.created_at)
        if tab is Tab.MINE:
            back = Q(self._asked_for_evidence)
            earlier = earlier & back if Card.objects.filter(back, pk=card.pk).exists() else earlier | back
        return self.cards(tab).filter(earlier).count()

    def next_after(self, card: Card, tab: Tab = Tab.MINE) -> Card | None:
        """The card to open once this one is decided."""
        others = self.cards(tab).select_related(None).only("id").exclude(pk=card.pk)
        return others.filter(Q(created_at__gte=card.created_at) | self._asked_for_evidence).first() or others.first()

    @property
    def _asked_for_evidence(self) -> Exists:
        # The sum keeps SQLite off the index by person, through which it would read all that they ever decided.
        asked = Decision.objects.filter(card=OuterRef("pk"), verdict=Verdict.REQUEST_EVIDENCE)
        return Exists(asked.alias(person=F("by_id") + 0).filter(person=self.user.id))

    @property
    def _current(self) -> QuerySet[Card]:
        return queries.visible_to(self.user).filter(needs_attention=True)

    @cached_property
    def groups(self) -> list[str]:
        return list(self.user.deciding_groups.values_list("name", flat=True))

    @cached_property
    def _conditions(self) -> dict[Tab, Q]:
        routed_here = Audience.objects.filter(card=OuterRef("pk"), current=True, group__in=self.groups)
        doubted = ActionBlock.objects.filter(card=OuterRef("pk"), kind=BlockKind.EFFECT_UNKNOWN)
        # Usernames are in lower case, so it does no harm that SQLite ignores case here.
        has_voted = Q(finished_voters__contains=f"\n{self.user.username}\n")
        mine = Q(status=Status.REQUIRES_APPROVAL) & ~has_voted & Q(Exists(routed_here))
        unsettled = Q(is_open=False) | Q(Exists(doubted))
        return {Tab.MINE: mine, Tab.WAITING: ~mine & ~unsettled, Tab.UNSETTLED: unsettled}


def latest_change() -> datetime | None:
    latest: datetime | None = Card.objects.aggregate(latest=Max("changed_at"))["latest"]
    return latest
