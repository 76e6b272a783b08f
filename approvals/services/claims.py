"""Stores what a card holds against other cards."""

from admission.card.facts import ClaimKind
from admission.routing import conflicts, target_index
from approvals.models import Card, Claim, rows
from approvals.models.lookups import ALWAYS, ClaimedTarget

_KEYS_IN_A_STATEMENT = 10_000


def replace(batch: rows.Batch, card: Card, before: list[conflicts.Claim], claims: list[conflicts.Claim]) -> None:
    if before:
        Claim.objects.filter(card=card).delete()
    batch.insert(
        Claim(
            card=card,
            kind=each.kind,
            footprint=each.footprint.model_dump_json(),
            lapses_at=each.lapses_at,
            action=each.footprint.action,
            environment=each.footprint.environment,
            covers_targets_from=each.lapses_at or ALWAYS,
        )
        for each in claims
    )
    old_keys, keys = _target_keys(before), _target_keys(claims)
    if keys != old_keys:
        ClaimedTarget.objects.filter(card=card).delete()
        ClaimedTarget.objects.bulk_create((ClaimedTarget(card=card, key=key) for key in keys), _KEYS_IN_A_STATEMENT)


def _target_keys(claims: list[conflicts.Claim]) -> set[int]:
    """A flight blocks no target, so an ordinary run writes none of these."""
    footprints = (each.footprint for each in claims if each.kind is not ClaimKind.IN_FLIGHT)
    return {key for each in footprints for key in target_index.to_store(each.environment, each.targets)}
