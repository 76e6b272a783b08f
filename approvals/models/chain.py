"""The audit chain. `approvals.audit` says how it is computed."""

from django.db import models

from approvals.models.append_only import Record
from approvals.models.events import Event


class ChainLink(Record):
    """One event's place in the audit chain. `audit.chain` computes the hashes."""

    position = models.BigIntegerField(primary_key=True)
    event = models.OneToOneField(Event, models.PROTECT, related_name="link")
    digest = models.CharField(max_length=64)
    """The digest of the event and its records, as they were written."""
    hash = models.CharField(max_length=64)
    mac = models.CharField(max_length=32)
    """The MAC of `hash`, which a forger who recomputes the hashes cannot make without the secret key."""


class ChainHead(models.Model):
    """Where the chain ends. It is overwritten, so the database holds no earlier end to cut back to."""

    id = models.PositiveSmallIntegerField(primary_key=True)
    position = models.BigIntegerField()
    hash = models.CharField(max_length=64)
    keyed_after = models.BigIntegerField()
    """Links up to here have their `mac` from an earlier secret key."""
    mac = models.CharField(max_length=32)
