"""A matrix being tried on past cards."""

from functools import cached_property

from django.db import models
from django.db.models import Q

from admission.analysis.backtest import Tally
from approvals.models.accounts import User
from approvals.models.policy import MatrixVersion


class Backtest(models.Model):
    """A run of a draft matrix over past cards. It is saved after each batch, so another worker can continue it."""

    author = models.ForeignKey(User, models.PROTECT, related_name="backtests")
    source = models.TextField()
    document = models.TextField()
    baseline = models.ForeignKey(MatrixVersion, models.PROTECT, related_name="+", db_index=False)
    """The version with which it is compared."""
    created_at = models.DateTimeField()
    total = models.PositiveIntegerField()
    last_card = models.UUIDField(null=True)
    tally_text = models.TextField(default="{}")
    leased_until = models.DateTimeField()
    finished_at = models.DateTimeField(null=True)
    failed = models.BooleanField(default=False)

    class Meta:
        indexes = [models.Index(fields=["leased_until"], condition=Q(finished_at=None), name="running_backtests")]

    @cached_property
    def tally(self) -> Tally:
        return Tally.model_validate_json(self.tally_text)
