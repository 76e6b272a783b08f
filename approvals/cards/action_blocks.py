"""Stores a card's blocks, and finds those that may block another. The cost does not grow with those that cannot."""

from datetime import datetime
from uuid import UUID

from django.db.models import QuerySet

from admission.card.facts import BlockKind
from admission.routing import target_index
from admission.state.lookup import Block
from approvals.db import rows
from approvals.db.prepared import prepared
from approvals.models import ActionBlock, Card
from approvals.models.lookups import ALWAYS, BlockedTarget

_KEYS_IN_A_STATEMENT = 10_000
# Enough for the lookup addresses of a run. Each number of rows makes another statement to prepare.
_KEYS_IN_THE_BATCH = 4


def querysets(
    card_id: UUID, actions: tuple[str, ...], environment: str, target_keys: tuple[int, ...], now: datetime
) -> list[QuerySet[ActionBlock]]:
    """Returns a queryset for each way in which a block can apply. Joined by OR, PostgreSQL would read every block."""
    others = ActionBlock.objects.exclude(card_id=card_id)
    queries = [others.filter(action__in=actions)]
    if target_keys:
        queries.append(others.filter(card__in=BlockedTarget.objects.filter(key__in=target_keys).values("card")))
        # Runs whose report is overdue. Their targets are indexed only once the sweep has made them unknown effects.
        queries.append(
            others.filter(environment=environment, covers_targets_from__gt=ALWAYS, covers_targets_from__lte=now)
        )
    return queries


@prepared
def near(
    card_id: UUID, actions: tuple[str, ...], environment: str, target_keys: tuple[int, ...], now: datetime
) -> QuerySet[ActionBlock]:
    """Finds the blocks that may apply. It is one statement, so that a run which lapses meanwhile is not missed."""
    first, *rest = querysets(card_id, actions, environment, target_keys, now)
    return first.union(*rest) if rest else first


def replace(batch: rows.Batch, card: Card, before: list[Block], blocks: list[Block]) -> None:
    if before:
        batch.delete(ActionBlock, card_id=card.id)
    batch.insert(
        rows.new(
            ActionBlock,
            card_id=card.id,
            kind=each.kind,
            footprint=each.conflict_key.model_dump_json(),
            lapses_at=each.lapses_at,
            action=each.conflict_key.action,
            environment=each.conflict_key.environment,
            covers_targets_from=each.lapses_at or ALWAYS,
        )
        for each in blocks
    )
    old_keys, keys = _target_keys(before), _target_keys(blocks)
    if keys == old_keys:
        return
    if len(keys) > _KEYS_IN_THE_BATCH:
        BlockedTarget.objects.filter(card=card).delete()
        BlockedTarget.objects.bulk_create((BlockedTarget(card=card, key=key) for key in keys), _KEYS_IN_A_STATEMENT)
        return
    if old_keys:
        batch.delete(BlockedTarget, card_id=card.id)
    batch.insert(rows.new(BlockedTarget, card_id=card.id, key=key) for key in keys)


def _target_keys(blocks: list[Block]) -> set[int]:
    """Returns the index keys of the blocked targets. A run in flight blocks only its lookup addresses."""
    conflict_keys = (each.conflict_key for each in blocks if each.kind is not BlockKind.IN_FLIGHT)
    keys = {key for each in conflict_keys for key in target_index.to_store(each.environment, each.targets)}
    return keys | target_index.of_addresses(address for each in blocks for address in each.conflict_key.addresses)
