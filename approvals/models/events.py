"""Events, and the audit chain that links them."""

from django.db import models
from django.db.models import Q

from approvals.db.fields import HexField, RowIdField
from approvals.models.accounts import NAME_LENGTH, User
from approvals.models.append_only import Record
from approvals.models.cards import Card

Author = User | None
"""Who changes the installation: a signed-in person, or else the command line on the server."""


class AuthorKind(models.TextChoices):
    AGENT = "agent"
    PERSON = "person"
    SYSTEM = "system"
    COMMAND = "command"


class Event(Record):
    """Something that happened to a card, or with no card to the installation."""

    card = models.ForeignKey(Card, models.PROTECT, null=True, related_name="events", db_index=False)
    seq = models.PositiveIntegerField(null=True)
    type = models.CharField(max_length=40)
    actor_kind = models.CharField(max_length=8, choices=AuthorKind)
    actor = models.CharField(max_length=NAME_LENGTH, blank=True)
    """The name of the person or agent."""
    data = models.JSONField(default=dict)
    at = models.DateTimeField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["card", "seq"], name="one_event_per_seq"),
            models.CheckConstraint(condition=~Q(type="decided") | Q(actor_kind="person"), name="only_people_decide"),
            models.CheckConstraint(condition=~Q(type="expired") | Q(actor=""), name="silence_names_nobody"),
        ]
        indexes = [models.Index(fields=["at"], condition=Q(type="budget_nearly_spent"), name="budget_warnings")]


class ChainLink(Record):
    """One event's place in the audit chain. `audit.chain` computes the hashes."""

    position = RowIdField(primary_key=True)
    event = models.OneToOneField(Event, models.PROTECT, related_name="link")
    digest = HexField()
    """The digest of the event and its records, as they were written."""
    hash = HexField()
    mac = HexField()
    """The MAC of `hash`, which a forger who recomputes the hashes cannot make without the secret key."""


class ChainHead(models.Model):
    """Where the chain ends. It is overwritten, so the database holds no earlier end to cut back to."""

    id = models.PositiveSmallIntegerField(primary_key=True)
    position = models.BigIntegerField()
    hash = models.CharField(max_length=64)
    keyed_after = models.BigIntegerField()
    """Links up to here have their `mac` from an earlier secret key."""
    mac = models.CharField(max_length=32)
