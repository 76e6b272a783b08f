"""What admissions have spent of budgets."""

from django.db import models
from django.db.models import Q

from admission.base import limits
from approvals.models.cards import Card


class Spend(models.Model):
    """One admission in one pot of a budget.

    Each row carries the pot's running total, so the sum over any window is read from its first and last rows.
    Amounts are text, since SQLite has no exact decimals.
    """

    card = models.ForeignKey(Card, models.PROTECT, related_name="spends")
    budget = models.CharField(max_length=limits.NAME_LENGTH)
    pot = models.CharField(max_length=64, blank=True)
    number = models.BigIntegerField()
    """Counts the pot's rows from 1."""
    amount = models.TextField()
    total_before = models.TextField()
    """The sum of all the pot's earlier rows, including those that were given back."""
    at = models.DateTimeField()
    """It is never earlier than that of the row before, even where the clocks of two machines differ."""
    given_back = models.BooleanField(default=False)

    class Meta:
        # So two admissions that had both read the same sum could not both be stored.
        constraints = [models.UniqueConstraint(fields=["budget", "pot", "number"], name="one_spend_per_number")]
        indexes = [
            models.Index(fields=["budget", "pot", "at", "number"], name="spends_by_time"),
            models.Index(fields=["budget", "pot", "at"], condition=Q(given_back=True), name="spends_given_back"),
            # The page of budgets ranks a window's pots from this alone. Its condition keeps every preflight off it.
            models.Index(
                fields=["budget", "at", "pot", "amount", "given_back"],
                condition=Q(given_back=False),
                name="spends_in_window",
            ),
        ]
