"""The records of a decision, an admission, an outcome and an observation. None of them implies the next.

Each `seq` is that of the record's event.
"""

from django.db import models
from django.db.models import Q

from admission.base import limits
from approvals.models.accounts import User
from approvals.models.append_only import Record
from approvals.models.cards import Card, Content
from approvals.models.policy import MatrixVersion
from approvals.models.standing_approvals import StandingApproval


class Decision(Record):
    card = models.ForeignKey(Card, models.PROTECT, related_name="decisions")
    seq = models.PositiveIntegerField()
    by = models.ForeignKey(User, models.PROTECT, related_name="decisions")
    """Never null and never an agent, since only a person decides."""
    verdict = models.CharField(max_length=24)
    reason = models.TextField(blank=True)
    details = models.JSONField(default=dict)
    """The fields that belong to this kind of decision."""
    revision = models.PositiveIntegerField()
    digest = models.CharField(max_length=64)
    ballot = models.PositiveIntegerField()
    """Rises when the votes on a digest are voided, so that the same people can vote again."""
    matrix = models.ForeignKey(MatrixVersion, models.PROTECT, related_name="+", db_index=False)
    at = models.DateTimeField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["card", "digest", "ballot", "by"], condition=Q(verdict="approve"), name="one_vote_per_person"
            )
        ]
        indexes = [models.Index(fields=["at"], condition=Q(verdict="feedback"), name="feedback")]


class Admission(Record):
    card = models.OneToOneField(Card, models.PROTECT, primary_key=True, related_name="admission")
    """The primary key, so that no approval can be spent twice."""
    seq = models.PositiveIntegerField()
    attempt = models.CharField(max_length=limits.NAME_LENGTH)
    revision = models.PositiveIntegerField()
    digest = models.CharField(max_length=64)
    approvers = models.JSONField(default=list)
    automatic = models.BooleanField()
    standing = models.ForeignKey(StandingApproval, models.PROTECT, null=True, related_name="admissions", db_index=False)
    matrix = models.ForeignKey(MatrixVersion, models.PROTECT, related_name="+", db_index=False)
    at = models.DateTimeField()
    report_by = models.DateTimeField()

    class Meta:
        constraints = [
            models.CheckConstraint(condition=Q(automatic=True) | ~Q(approvers=[]), name="admission_has_approvers")
        ]
        indexes = [models.Index(fields=["standing"], condition=Q(standing__isnull=False), name="uses_of_standing")]


class Outcome(Record):
    admission = models.ForeignKey(Admission, models.PROTECT, related_name="outcomes", db_index=False)
    seq = models.PositiveIntegerField()
    result = models.CharField(max_length=16)
    reported = models.BooleanField()
    """False for the `unknown` that silence leaves. A late report is a second record."""
    content = models.ForeignKey(Content, models.PROTECT, null=True, related_name="+", db_index=False)
    at = models.DateTimeField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["admission", "reported"], name="one_report_per_admission"),
            models.CheckConstraint(condition=Q(reported=True) | Q(result="unknown"), name="silence_is_unknown"),
        ]


class Observation(Record):
    card = models.ForeignKey(Card, models.PROTECT, related_name="observations")
    seq = models.PositiveIntegerField()
    by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    """Null if the card's agent made it."""
    effect = models.CharField(max_length=16)
    content = models.ForeignKey(Content, models.PROTECT, related_name="+", db_index=False)
    at = models.DateTimeField()
