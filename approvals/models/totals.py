"""Running totals, so that monitoring counts no history."""

from django.db import models


class DecisionTotal(models.Model):
    """A running total, so that monitoring counts no history. Dispatch raises it, so deciders never queue for it."""

    verdict = models.CharField(max_length=24, primary_key=True)
    count = models.BigIntegerField(default=0)
