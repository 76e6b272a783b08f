"""What admitted actions have touched."""

from django.db import models

from admission.base import limits
from approvals.models.cards import Card


class Touch(models.Model):
    """A key of `target_index` for a target or a lookup address of an admitted writing card. An erasure deletes it."""

    card = models.ForeignKey(Card, models.PROTECT, related_name="+")
    key = models.BigIntegerField()
    at = models.DateTimeField()
    tool = models.CharField(max_length=limits.NAME_LENGTH)
    amount = models.TextField(blank=True)
    """The first argument that `show` calls money, as exact text. It is empty if there is none."""
    currency = models.CharField(max_length=8, blank=True)

    class Meta:
        indexes = [models.Index(fields=["key", "at"], name="touches_of_key")]
