"""The lists of the inbox. Each is read through an index that old cards do not weigh on."""

from datetime import datetime, timedelta
from enum import StrEnum
from functools import cached_property
from uuid import UUID

from django.db.models import Count, Exists, F, Max, OuterRef, Q, QuerySet
from django.utils import timezone

from admission import decisions
from admission.card import Kind
from admission.case import Case
from admission.facts import ClaimKind, Facts
from admission.lifecycle import Status
from approvals.models import Audience, Card, Claim, Decision, User
from approvals.selectors import cards, policy

RECENT = timedelta(days=7)
"""How long a closed card stays in the inbox."""
_VOTES = {
    Kind.APPROVAL: decisions.Verdict.APPROVE,
    Kind.REVIEW: decisions.Verdict.ACCEPT,
    Kind.CHOICE: decisions.Verdict.CHOOSE,
}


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
        settled = cards.visible_to(self.user).filter(needs_attention=False)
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
        current = self._current.aggregate(**{tab: Count("pk", filter=q) for tab, q in self._conditions.items()})
        return current | {Tab.VERIFY: self.cards(Tab.VERIFY).count()}

    def tab_of(self, card: Card) -> Tab:
        if not card.needs_attention:
            return Tab.VERIFY if card.awaits_acceptance else Tab.CLOSED
        return next((tab for tab in self._conditions if self.cards(tab).filter(pk=card.pk).exists()), Tab.CLOSED)

    def next_after(self, card: Card, tab: Tab = Tab.MINE) -> Card | None:
        """The card to open once this one is decided."""
        others = self.cards(tab).exclude(pk=card.pk)
        return others.filter(Q(created_at__gte=card.created_at) | self._asked_for_evidence).first() or others.first()

    @property
    def _asked_for_evidence(self) -> Exists:
        return self._decided(decisions.Verdict.REQUEST_EVIDENCE)

    def _decided(self, *verdicts: decisions.Verdict) -> Exists:
        # The sum keeps SQLite off the index by person, through which it would read all that they ever decided.
        on_card = Decision.objects.filter(card=OuterRef("pk"), verdict__in=verdicts).alias(person=F("by_id") + 0)
        return Exists(on_card.filter(person=self.user.id))

    @property
    def _current(self) -> QuerySet[Card]:
        return cards.visible_to(self.user).filter(needs_attention=True)

    @cached_property
    def _groups(self) -> list[str]:
        return list(self.user.deciding_groups.values_list("name", flat=True))

    @cached_property
    def _conditions(self) -> dict[Tab, Q]:
        routed_here = Audience.objects.filter(
            card=OuterRef("pk"), current=True, group__in=self.user.deciding_groups.values("name")
        )
        doubted = Claim.objects.filter(card=OuterRef("pk"), kind=ClaimKind.EFFECT_UNKNOWN)
        mine = Q(Exists(routed_here), status=Status.REQUIRES_APPROVAL) & ~Q(pk__in=self._already_voted())
        unsettled = Q(is_open=False) | Q(Exists(doubted))
        return {Tab.MINE: mine, Tab.WAITING: ~mine & ~unsettled, Tab.UNSETTLED: unsettled}

    def _already_voted(self) -> list[UUID]:
        """Cards that have this person's vote and wait for another. Whether a vote still stands is not in a column."""
        name = self.user.username
        voted = self._decided(*_VOTES.values())
        facts = Facts(members={group: frozenset({name}) for group in self._groups})
        matrix, now = policy.in_force().matrix, timezone.now()
        return [
            card.id
            for card in self._current.filter(voted, status=Status.REQUIRES_APPROVAL, votes__gt=0)
            # A choice can be changed, so nothing stands in the way of a second one.
            if (card.body.options and any(vote.by == name for vote in card.state.votes))
            or decisions.obstacle(
                Case(card.body, card.state, card.agent.facts, matrix, now, facts), name, _VOTES[card.body.kind]
            )
        ]


def latest_change() -> datetime | None:
    latest: datetime | None = Card.objects.aggregate(latest=Max("changed_at"))["latest"]
    return latest
