"""Running totals, so that monitoring counts no history."""

from django.db import models


class DecisionTotal(models.Model):
    """Raised by whoever spreads the news of a decision, so that those who decide never queue for this row."""

    verdict = models.CharField(max_length=24, primary_key=True)
    count = models.BigIntegerField(default=0)
