"""Forms that have changed something, so that sending one again changes nothing more."""

from django.db import models


class Ending(models.TextChoices):
    DONE = "done"
    REPEATABLE = "repeatable"
    """It was refused, and at most a failed attempt was counted. Or it only asked for data."""
    FAILED = "failed"
    """The server failed after a change, so it may be done in part or in whole."""


class Submission(models.Model):
    """One sending of a form. It is written in the same transaction as the form's first change."""

    id = models.CharField(max_length=64, primary_key=True)
    """A keyed hash of what was sent."""
    attempt = models.UUIDField()
    """The request that made the change."""
    sent_at = models.DateTimeField(db_index=True)
    answered_at = models.DateTimeField(null=True)
    ending = models.CharField(max_length=16, choices=Ending, blank=True)
    encrypted_answer = models.TextField(blank=True)
    """Its key is derived from what was sent, which the server does not keep."""
