"""Looks up the people who may see a card. Only they can be mentioned on it, or handed it."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from admission import teamwork
from admission.accounts.roles import Right, roles_with
from admission.routing.audience import Recipient
from approvals.core import memberships
from approvals.db.prepared import prepared
from approvals.models import Audience, Card, User


@dataclass(frozen=True)
class Colleagues:
    card: Card
    now: datetime

    @cached_property
    def _members(self) -> list[memberships.Membership]:
        return memberships.look_up(set(_audience(self.card.id)), set())

    @cached_property
    def _away_until(self) -> dict[str, datetime | None]:
        return dict(_readers_of_all()) | {person: until for _group, person, until in self._members}

    @property
    def viewers(self) -> set[str]:
        return set(self._away_until)

    @property
    def away(self) -> set[str]:
        return {person for person, until in self._away_until.items() if until and until > self.now}

    def possible_holders(self, asking: str) -> set[str]:
        """Someone who is away may claim a card, but is handed none."""
        state, members = self.card.state, memberships.by_group(self._members)
        able = {
            person
            for group, people in members.items()
            for person in people
            if teamwork.may_hold(state, Recipient(frozenset({group}), person))
        }
        return able - (self.away - {asking})


@prepared
def _audience(card_id: UUID) -> QuerySet[Audience, str]:
    return Audience.objects.filter(card=card_id).values_list("group", flat=True)


@prepared
def _readers_of_all() -> QuerySet[User, tuple[str, Any]]:
    readers = User.objects.filter(role__in=roles_with(Right.READ_ALL), is_active=True, lapsed_at=None)
    return readers.values_list("username", "away_until")
