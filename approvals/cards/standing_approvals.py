"""Standing approvals."""

from collections.abc import Collection, Iterable
from datetime import datetime, timedelta

from django.db.models import Exists, OuterRef, QuerySet
from django.db.models.functions import Coalesce

from admission.card import document
from admission.state.decision_input import Verdict
from approvals.cards import queries
from approvals.models import Card, Decision, Event, StandingApproval, User

RECENT = timedelta(days=7)


def in_force(now: datetime) -> QuerySet[StandingApproval]:
    return StandingApproval.objects.filter(ended_at=None, until__gt=now).order_by("until", "id")


def recently_ended(now: datetime) -> QuerySet[StandingApproval]:
    """Newest first."""
    found = StandingApproval.objects.filter(until__gt=now - RECENT).alias(end=Coalesce("ended_at", "until"))
    return found.filter(end__range=(now - RECENT, now)).order_by("-end", "id")


def visible_to(user: User, among: QuerySet[StandingApproval]) -> QuerySet[StandingApproval]:
    """Whoever may see the card on which one was given may see it."""
    return among.filter(Exists(queries.visible_to(user).filter(pk=OuterRef("card"))))


def subject(row: StandingApproval) -> document.Card:
    """What it approves. The agent may since have revised its card into another action."""
    if row.card.action == row.action or row.card.content.erased_by_id:
        return row.card.body
    giving = row.card.decisions.filter(verdict=Verdict.APPROVE, at=row.facts.given_at).earliest("id")
    return document.Card.parse(row.card.revisions.get(number=giving.revision).content.value)


def endings(ids: Collection[str]) -> list[Event]:
    return list(Event.objects.filter(card=None, type="standing_ended", data__standing__in=ids)) if ids else []


def cited_id(card: Card) -> str | None:
    """Of the one that the card's approval rests on. The admission knows it even after a takeover voids the vote."""
    return card.admission.standing_id if card.state.admission else card.state.standing


def is_covered(card: Card, row: StandingApproval, decisions: Iterable[Decision]) -> bool:
    """Whether it approved this revision unread. Its author read only the one on which they gave it."""
    read = any(each.verdict == Verdict.APPROVE and each.digest == card.state.digest for each in decisions)
    return not (read and row.card_id == card.id)


def covering(found: Collection[Card]) -> dict[Card, StandingApproval]:
    """Those that a standing approval covered. Their decisions and admissions should be prefetched."""
    cited = {card: standing_id for card in found if (standing_id := cited_id(card))}
    rows = StandingApproval.objects.in_bulk(set(cited.values()))
    return {card: rows[name] for card, name in cited.items() if is_covered(card, rows[name], card.decisions.all())}
