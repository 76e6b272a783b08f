"""The Slack channels that groups' cards go to, and the messages there. No row holds anything of a card's content."""

import uuid

from django.db import models
from django.db.models import Q

from approvals.models.accounts import Group
from approvals.models.cards import Card
from approvals.models.outbox import Receiver


class SlackChannel(models.Model):
    """It stays when its last group leaves, so that an erasure still reaches what was posted there."""

    id = models.CharField(max_length=32, primary_key=True)
    """Slack's own id."""
    receiver = models.OneToOneField(Receiver, models.CASCADE, related_name="slack_channel")
    groups = models.ManyToManyField(Group, related_name="slack_channels")


class SlackMessage(models.Model):
    """A card's message, or with no card the count of a burst. It is stored before it is posted."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    channel = models.ForeignKey(SlackChannel, models.CASCADE, related_name="messages", db_index=False)
    card = models.ForeignKey(Card, models.PROTECT, null=True, related_name="+", db_index=False)
    counted_in = models.ForeignKey("self", models.CASCADE, null=True, related_name="counted")
    """If set, the card has no message of its own."""
    at = models.DateTimeField()
    was_tried = models.BooleanField(default=False)
    """Without a `ts`, Slack may then have it though its answer was lost."""
    ts = models.CharField(max_length=32, blank=True)
    """Slack's id of the message."""
    shown = models.CharField(max_length=32, blank=True)
    """A keyed hash of what it shows, if that is known."""

    class Meta:
        constraints = [models.UniqueConstraint(fields=["card", "channel"], name="one_slack_message_per_card")]
        indexes = [models.Index(fields=["channel", "at"], condition=Q(counted_in=None), name="slack_messages_by_age")]
