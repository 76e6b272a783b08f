"""Draft matrices, their backtests, and the published versions that have reached a file."""

from functools import cached_property

from django.db import models
from django.db.models import Q

from admission.analysis.backtest import BacktestResult
from approvals.models.accounts import User
from approvals.models.policy import MatrixVersion


class Draft(models.Model):
    """An unpublished matrix. Each admin has their own, so that nobody publishes another's half-made change."""

    author = models.OneToOneField(User, models.CASCADE, related_name="draft")
    source = models.TextField()
    """The text, which need not be a valid matrix."""
    base = models.ForeignKey(MatrixVersion, models.PROTECT, related_name="+", db_index=False)
    """The version that it would replace."""


class AppliedVersion(models.Model):
    """A version from the editor that `matrix apply` was later given as a file, so the file has its changes."""

    version = models.OneToOneField(MatrixVersion, models.PROTECT, primary_key=True, related_name="applied")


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
    def tally(self) -> BacktestResult:
        return BacktestResult.model_validate_json(self.tally_text)
