"""Tables that repeat what cards and records say, so that routing and the inbox find it by an index."""

from datetime import UTC, datetime

from django.db import models

from admission.base import limits
from admission.card.facts import BlockKind
from admission.state.card_state import ConflictKey
from admission.state.lookup import Block, StoredBlock
from approvals.models.accounts import NAME_LENGTH, Agent
from approvals.models.cards import Card

# A fixed time in the past, since another machine's clock may trail the present.
ALWAYS = datetime(2000, 1, 1, tzinfo=UTC)


class ActionBlock(models.Model):
    """A card's run in flight, takeover or unknown effect, for as long as it blocks other cards."""

    card = models.ForeignKey(Card, models.PROTECT, related_name="blocks")
    kind = models.CharField(max_length=16)
    footprint = models.TextField()
    """Its `ConflictKey`, as JSON."""
    lapses_at = models.DateTimeField(null=True)
    action = models.CharField(max_length=64)
    environment = models.CharField(max_length=limits.NAME_LENGTH)
    covers_targets_from = models.DateTimeField()
    """When it begins to block targets. Until it lapses, a run in flight blocks only the same action."""

    class Meta:
        db_table = "approvals_claim"
        indexes = [
            models.Index(fields=["action"], name="claims_on_action"),
            models.Index(fields=["environment", "covers_targets_from"], name="claims_on_targets"),
        ]

    @property
    def stored(self) -> StoredBlock:
        block = Block(BlockKind(self.kind), ConflictKey.model_validate_json(self.footprint), self.lapses_at)
        return StoredBlock(self.id, str(self.card_id), block)


class BlockedTarget(models.Model):
    """A key of `target_index`, for as long as the card blocks that target or lookup address."""

    card = models.ForeignKey(Card, models.PROTECT, related_name="+")
    key = models.BigIntegerField(db_index=True)

    class Meta:
        db_table = "approvals_claimedtarget"


class ActionHistory(models.Model):
    """A history entry: a rejection, hold or success that bears on later cards with the same action."""

    card = models.ForeignKey(Card, models.PROTECT, related_name="+", db_index=False)
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="+", db_index=False)
    action = models.CharField(max_length=64)
    kind = models.CharField(max_length=16)
    by = models.CharField(max_length=NAME_LENGTH, blank=True)
    reason = models.TextField(blank=True)
    at = models.DateTimeField()

    class Meta:
        db_table = "approvals_mark"
        indexes = [models.Index(fields=["action", "at"], name="marks_of_action")]


class RuleUse(models.Model):
    """An automatic admission under a rule, which its `limit` counts."""

    agent = models.ForeignKey(Agent, models.PROTECT, related_name="+", db_index=False)
    rule = models.CharField(max_length=limits.NAME_LENGTH)
    at = models.DateTimeField()

    class Meta:
        indexes = [models.Index(fields=["agent", "rule", "at"], name="uses_of_rule")]


class Audience(models.Model):
    """A group to which a card is, or was, routed."""

    card = models.ForeignKey(Card, models.PROTECT, related_name="audiences", db_index=False)
    group = models.CharField(max_length=limits.NAME_LENGTH)
    current = models.BooleanField(default=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["card", "group"], name="one_audience_per_group")]


class LastAdmission(models.Model):
    """The writing card that was last admitted at a lookup address. A reading that it overtook is out of date."""

    address = models.CharField(max_length=64, primary_key=True)
    card = models.ForeignKey(Card, models.PROTECT, related_name="+", db_index=False)
