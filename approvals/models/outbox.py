"""The outbox of events, and what dispatch makes of them: deliveries to receivers, and totals."""

import uuid

from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from approvals.models.accounts import NAME_LENGTH, Agent, Group, User
from approvals.models.events import Event
from approvals.models.sealed import SealedField, Unreadable, unseal


class OutboxEntry(models.Model):
    """An event that has yet to be linked and dispatched. It is written in the event's own transaction."""

    event = models.OneToOneField(Event, models.PROTECT, primary_key=True, related_name="+")
    digest = models.CharField(max_length=64, default="")
    """For the audit chain, the digest of the event and its records as they were written."""
    mac = models.CharField(max_length=32, default="")

    class Meta:
        db_table = "approvals_news"


class ChannelKind(models.TextChoices):
    EMAIL = "email", _("Email")
    APPRISE = "apprise", _("Chat or push")
    WEBHOOK = "webhook", _("Webhook")
    PUSH = "push", _("Web Push")
    SLACK = "slack", "Slack"


class Receiver(models.Model):
    """An address for notices, or a webhook. It gets one message at a time, and waits for no other receiver."""

    kind = models.CharField(max_length=8, choices=ChannelKind)
    name = models.CharField(max_length=NAME_LENGTH)
    person = models.ForeignKey(User, models.PROTECT, null=True, related_name="receivers")
    group = models.ForeignKey(Group, models.PROTECT, null=True, related_name="receivers")
    agent = models.ForeignKey(Agent, models.PROTECT, null=True, related_name="receivers")
    sealed_address = SealedField(blank=True)
    sealed_secret = SealedField(blank=True)
    sealed_old_secret = SealedField(blank=True, default="")
    old_secret_until = models.DateTimeField(null=True)
    """Until then, a webhook is also signed with the secret that was replaced."""
    topics = models.JSONField(default=list)
    is_active = models.BooleanField(default=True)
    created_at = models.DateTimeField(default=timezone.now)

    ready_at = models.DateTimeField(default=timezone.now)
    """Nothing is sent to it before this: a worker has leased it, it has failed, or it rests after a message."""
    is_resting = models.BooleanField(default=False, db_default=False)
    """Whether `ready_at` is only the end of a rest, which an urgent delivery does not wait for."""
    failures = models.PositiveIntegerField(default=0)
    """The number of failures in a row."""
    streak = models.PositiveIntegerField(default=0)
    """The number of messages in the present burst."""

    @property
    def address(self) -> str:
        return unseal(self.sealed_address)

    @property
    def email_address(self) -> str:
        """Empty for another kind of address, which may contain a token, and if the key that encrypted it is lost."""
        if self.kind != ChannelKind.EMAIL:
            return ""
        try:
            return self.person.email if self.person else self.address
        except Unreadable:
            return ""

    @property
    def secret(self) -> str:
        return unseal(self.sealed_secret)


class DeliveryStatus(models.TextChoices):
    WAITING = "waiting", _("Waiting")
    SENT = "sent", _("Sent")
    DROPPED = "dropped", _("No longer needed")
    FAILED = "failed", _("Given up")


class Delivery(models.Model):
    """One message to one receiver, with the result of its latest attempt."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    receiver = models.ForeignKey(Receiver, models.CASCADE, related_name="deliveries", db_index=False)
    event = models.ForeignKey(Event, models.PROTECT, null=True, related_name="+", db_index=False)
    topic = models.CharField(max_length=64)
    body = models.TextField(blank=True)
    """Stored for a channel that must send the same bytes in every attempt."""
    status = models.CharField(max_length=8, choices=DeliveryStatus, default=DeliveryStatus.WAITING)
    queued_at = models.DateTimeField(default=timezone.now, db_index=True)
    due_at = models.DateTimeField(default=timezone.now)
    is_urgent = models.BooleanField(default=False, db_default=False)
    attempts = models.PositiveIntegerField(default=0)
    tried_at = models.DateTimeField(null=True)
    detail = models.TextField(blank=True)
    """How the last attempt ended."""
    reached = models.TextField(blank=True, default="")
    """The targets of its address that accepted it in attempts that failed for others."""
    repeats = models.UUIDField(null=True)
    """If an admin had a delivered message sent again, the id of the first delivery."""

    class Meta:
        indexes = [
            models.Index(fields=["receiver", "due_at"], condition=Q(status="waiting"), name="waiting_deliveries"),
            models.Index(fields=["receiver", "queued_at"], name="delivery_log"),
            models.Index(fields=["receiver"], condition=Q(status="failed"), name="given_up_deliveries"),
        ]

    @property
    def message_id(self) -> uuid.UUID:
        """The id that the receiver sees, which is the same in every attempt and every repeat."""
        return self.repeats or self.id


class DecisionTotal(models.Model):
    """A running total, so that monitoring counts no history. Dispatch raises it, so deciders never queue for it."""

    verdict = models.CharField(max_length=24, primary_key=True)
    count = models.BigIntegerField(default=0)
