"""How fresh evidence is. The server computes it; an agent cannot declare it."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum

from admission.base.reasons import Reason, gettext_noop as _, listed, reason
from admission.card.document import Card, Evidence
from admission.policy.requirements import Terms

CLOCK_SKEW = timedelta(minutes=5)


class Freshness(StrEnum):
    FRESH = "fresh"
    AGING = "aging"
    STALE = "stale"
    NOT_READY = "not_ready"


_FAULTS = {
    Freshness.STALE: _("This evidence is stale and must be read again: %(ids)s."),
    Freshness.NOT_READY: _("This evidence has no observed_at, or one in the future: %(ids)s."),
}


@dataclass(frozen=True)
class Age:
    item: Evidence
    freshness: Freshness
    aging_at: datetime | None = None
    stale_at: datetime | None = None
    """The last moment at which it is not stale."""


def ages(card: Card, terms: Terms, now: datetime) -> list[Age]:
    return [_age(item, terms.max_evidence_age, now) for item in card.evidence]


def is_dated_by(item: Evidence, now: datetime) -> bool:
    return item.observed_at is not None and item.observed_at - now <= CLOCK_SKEW


def faults(card: Card, terms: Terms, now: datetime) -> list[Reason]:
    """Returns a reason for the stale items, and one for those that are not ready."""
    all_ages = ages(card, terms, now)
    return [
        reason("evidence_not_ready", text, ids=listed(ids, most=10))
        for freshness, text in _FAULTS.items()
        if (ids := [age.item.id for age in all_ages if age.freshness is freshness])
    ]


def _age(item: Evidence, longest: timedelta, now: datetime) -> Age:
    if item.observed_at is None or not is_dated_by(item, now):
        return Age(item, Freshness.NOT_READY)
    life = min(longest, item.max_age or longest)
    aging_at, stale_at = item.observed_at + life * 3 / 4, item.observed_at + life
    freshness = Freshness.STALE if now > stale_at else Freshness.AGING if now >= aging_at else Freshness.FRESH
    return Age(item, freshness, aging_at, stale_at)
