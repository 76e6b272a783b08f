"""A matrix that is not yet published, and which published ones have reached a file."""

from django.db import models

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
