"""The browsers that get Web Push, and the key by which their push services know this installation."""

from django.db import models

from approvals.models.outbox import Receiver
from approvals.models.sealed import SealedField


class Device(models.Model):
    """A browser in which a person turned push on. Its subscription is the receiver's sealed address."""

    receiver = models.OneToOneField(Receiver, models.CASCADE, primary_key=True, related_name="device")
    browser = models.CharField(max_length=64, unique=True)
    """The hash of a cookie that outlasts a sign-in."""
    endpoint = models.CharField(max_length=64, unique=True)
    """The hash of the subscription's address."""


class PushKey(models.Model):
    """The one VAPID key. Every subscription is bound to it, so it is random, and not derived from the secret key."""

    id = models.PositiveSmallIntegerField(primary_key=True, default=1)
    sealed_key = SealedField()
