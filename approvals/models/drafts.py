"""A matrix that is not yet published."""

from django.db import models

from approvals.models.accounts import User
from approvals.models.policy import MatrixVersion


class Draft(models.Model):
    """Each admin has their own, so that nobody publishes another's half-made change."""

    author = models.OneToOneField(User, models.CASCADE, related_name="draft")
    source = models.TextField()
    """It need not be a valid matrix."""
    base = models.ForeignKey(MatrixVersion, models.PROTECT, related_name="+", db_index=False)
    """The version that it would replace."""
