"""One narrow row for each card, so that Insights reads no card, state or event. It names no person."""

import json
from enum import StrEnum
from hashlib import sha256

from django.db import models

from admission.base import limits
from admission.policy.matrix import Rule
from approvals.models.accounts import Agent
from approvals.models.cards import Card

_FILTERS = ("tools", "environments", "agents", "effects", "when")


class Way(StrEnum):
    """How a card was routed. Of several, the last in this order counts."""

    INCOMPLETE = "incomplete"
    BLOCKED = "blocked"
    TRIAL = "trial"
    """Its agent's trial let it pass. This stops counting if the card leaves the trial before it is admitted."""
    AUTOMATIC = "automatic"
    COVERED = "covered"
    ASKED = "asked"


class Expiry(StrEnum):
    UNANSWERED = "unanswered"
    UNUSED = "unused"
    """It was approved or automatic, and the agent did not run it."""
    STUCK = "stuck"
    """It was blocked, or with the agent for evidence."""


class Ending(StrEnum):
    WELL = "well"
    TROUBLE = "trouble"


class Summary(models.Model):
    card = models.OneToOneField(Card, models.PROTECT, primary_key=True, related_name="summary")
    submitted = models.BigIntegerField(db_index=True)
    """The time of submission in seconds since 1970, so that finding its day is arithmetic on either database."""
    way = models.CharField(max_length=16, default=Way.INCOMPLETE.value)
    rules = models.TextField(default="{}")
    """In JSON, each approval rule that it met, with its `reach_of` at the time."""
    groups = models.TextField(default="[]")
    """In JSON, the groups that were asked."""
    asked_at = models.DateTimeField(null=True)
    waiting = models.BooleanField(default=False)
    waited = models.PositiveIntegerField(null=True)
    """Seconds from `asked_at` to the first decision that took it out of people's hands."""
    expiry = models.CharField(max_length=16, blank=True)
    ending = models.CharField(max_length=16, blank=True)
    """How it ended, or empty while it is no evidence for or against its rules."""
    together = models.PositiveIntegerField(default=0)
    """The number of approvals that were given in bulk."""
    timed = models.PositiveIntegerField(default=0)
    """The number of approvals for which it is known how long the card had been shown."""
    hasty = models.PositiveIntegerField(default=0)
    hasty_took = models.FloatField(default=0)
    hasty_needed = models.FloatField(default=0)
    """Like `hasty_took`, in seconds, and summed over the hasty approvals."""
    trial_agent = models.ForeignKey(Agent, models.PROTECT, null=True, related_name="+", db_index=False)
    """Like the three columns after it, this is set only for a card that its agent's trial let pass."""
    trial_tool = models.CharField(max_length=limits.NAME_LENGTH, null=True)  # noqa: DJ001
    would_be = models.CharField(max_length=24, null=True)  # noqa: DJ001
    """The status that the matrix gave it."""
    trial_causes = models.TextField(null=True)  # noqa: DJ001
    """In JSON, why it would not have run unasked: each reason's code, with the rule or budget that it names."""

    class Meta:
        indexes = [
            models.Index(
                fields=["trial_agent", "submitted"], condition=models.Q(trial_agent__isnull=False), name="trial_cards"
            )
        ]


def reach_of(rule: Rule | None) -> str:
    """Hashes a rule's filters. That changes when it would match other cards, so its past stops vouching for it."""
    if rule is None:
        return ""
    return sha256(json.dumps([getattr(rule, key) for key in _FILTERS]).encode()).hexdigest()[:8]
