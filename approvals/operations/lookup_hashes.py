"""Computes the hashes of cards' lookups again, after their key was lost."""

from django.utils import timezone

from admission.base.errors import Refusal
from admission.card import hashes
from admission.card.document import Card as CardBody
from admission.policy.assessment import assess
from admission.policy.lookups import Fetch
from admission.routing import target_index
from admission.state.card_state import ConflictKey
from approvals.models import ActionBlock, Card, LastAdmission
from approvals.models.lookups import BlockedTarget


def rehash_all(key: bytes) -> None:
    """Invariant: a card holds back others at every address at which it did, unless erasure has taken its arguments."""
    LastAdmission.objects.all().delete()
    blocking = ActionBlock.objects.values("card")
    with_lookups = Card.objects.exclude(read_from="").filter(is_erased=False)
    in_use = with_lookups.filter(needs_attention=True) | with_lookups.filter(id__in=blocking)
    in_use |= with_lookups.filter(read_due_at__isnull=False)
    for card_id in list(in_use.values_list("id", flat=True)):
        try:
            _rehash(key, Card.objects.get(id=card_id))
        except (Refusal, ValueError):
            # A damaged card must not keep the server from starting.
            continue


def _rehash(key: bytes, card: Card) -> None:
    state, revisions = card.state, card.revisions.select_related("content").iterator(1)
    for fetch in _fetches(card, card.body):
        if known := state.lookups.get(fetch.name):
            known.identity, known.address = hashes.keyed(key, fetch.identity), hashes.keyed(key, fetch.address)
    # An unknown effect does not name its revision.
    ever = {each.address for revision in revisions for each in _fetches(card, CardBody.parse(revision.content.value))}
    addresses = tuple(sorted(hashes.keyed(key, each) for each in ever))

    def moved(old: ConflictKey) -> ConflictKey:
        return old.model_copy(update={"addresses": addresses}) if old.addresses else old

    if effect := state.unknown_effect:
        effect.conflict_keys = [moved(each) for each in effect.conflict_keys]
    Card.objects.filter(id=card.id).update(state_text=state.model_dump_json(exclude_defaults=True))
    if blocks := list(ActionBlock.objects.filter(card=card)):
        for block in blocks:
            block.footprint = moved(ConflictKey.model_validate_json(block.footprint)).model_dump_json()
            block.save()
        BlockedTarget.objects.bulk_create(
            BlockedTarget(card=card, key=each) for each in target_index.of_addresses(addresses)
        )


def _fetches(card: Card, body: CardBody) -> tuple[Fetch, ...]:
    return assess(body, card.agent.facts, card.matrix.matrix, timezone.now()).fetches
