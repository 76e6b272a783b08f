"""Standing approvals. The decision that gave one, and each admission under it, are records of their own."""

from django.db import models
from django.db.models import F, Q

from admission.card.facts import StandingTerms
from approvals.models.accounts import Agent
from approvals.models.cards import Card
from approvals.models.policy import MatrixVersion


class StandingApproval(models.Model):
    id = models.CharField(max_length=64, primary_key=True)
    card = models.ForeignKey(Card, models.PROTECT, related_name="standing_approvals")
    """The card on which it was given."""
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="+", db_index=False)
    action = models.CharField(max_length=64)
    matrix = models.ForeignKey(MatrixVersion, models.PROTECT, related_name="+", db_index=False)
    terms = models.TextField()
    until = models.DateTimeField()
    uses = models.PositiveIntegerField()
    used = models.PositiveIntegerField(default=0)
    ended_at = models.DateTimeField(null=True)
    """Null for one that is in force, or that simply ran out of time."""
    ending = models.CharField(max_length=24, blank=True)

    class Meta:
        constraints = [models.CheckConstraint(condition=Q(used__lte=F("uses")), name="no_use_beyond_the_uses")]
        indexes = [
            models.Index(fields=["action", "until"], name="standing_for_action"),
            models.Index(fields=["until"], name="standing_by_end"),
        ]

    @property
    def facts(self) -> StandingTerms:
        terms = StandingTerms.model_validate_json(self.terms)
        return terms.model_copy(update={"card": str(self.card_id), "used": self.used})
