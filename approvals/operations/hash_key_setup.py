"""Gives the installation a hash key, and brings every stored hash under it, in one transaction.

Release 0.1.0 stored plain hashes, which are simply keyed. Hashes under a key that is lost are computed again.
"""

import secrets
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any
from uuid import UUID

from django.db import connection
from django.db.models import QuerySet
from django.utils import timezone

from admission.base.errors import Refusal
from admission.card import hashes
from admission.card.document import Action, Card as CardBody
from admission.card.facts import HISTORY_PERIOD, HOLDING, StandingTerms
from admission.routing import audience
from admission.routing.standing_approvals import Ending
from admission.state.card_state import CardState, ConflictKey
from approvals.cards import spending
from approvals.core import changes, hash_key, standing_approvals, write_ahead_log
from approvals.core.standing_approvals import in_force
from approvals.models import (
    ActionBlock,
    ActionHistory,
    Card,
    Delivery,
    Installation,
    Revision,
    StandingApproval,
    sealed,
)
from approvals.operations import lookup_hashes

_BATCH = 500

_Successors = Callable[[str], list[str]]
"""Maps one of a card's stored hashes to the new hashes that replace it."""


def create_missing() -> bool:
    """Creates the hash key if no readable one is stored. Returns whether it replaced a key that was lost."""
    if hash_key.stored():
        return False
    with changes.changing():
        if hash_key.stored():
            return False
        key, any_hash = secrets.token_bytes(32), Card.objects.values_list("action", flat=True).first()
        is_lost = any_hash is not None and not hashes.is_plain(any_hash)
        Installation.objects.update(sealed_hash_key=sealed.seal(key.hex()))
        if is_lost:
            _rehash_all(key)
        elif any_hash:
            _key_plain_hashes(key)
            write_ahead_log.note_erasure()
    write_ahead_log.empty()
    return is_lost


def _key_plain_hashes(key: bytes) -> None:
    keyed = partial(hashes.keyed, key)

    def keyed_terms(text: str) -> str:
        terms = StandingTerms.model_validate_json(text)
        changed = {"scope": keyed(terms.scope), "known": tuple(sorted(map(keyed, terms.known)))}
        return terms.model_copy(update=changed).model_dump_json(exclude_defaults=True)

    def successors(plain: str) -> list[str]:
        return [keyed(plain)]

    def keyed_conflict_key(text: str) -> str:
        return _rehashed(ConflictKey.model_validate_json(text), successors)[0].model_dump_json()

    for model in (Card, ActionBlock, ActionHistory, StandingApproval):
        _rewrite(model.objects.all(), "action", keyed)
    for column in ("state_text", "short_state_text"):
        with_unknown_effect = Card.objects.filter(**{f"{column}__contains": '"doubt'})
        _rewrite(with_unknown_effect, column, lambda text: _rehash_state(text, successors))
    _rewrite(ActionBlock.objects.all(), "footprint", keyed_conflict_key)
    _rewrite(StandingApproval.objects.all(), "terms", keyed_terms)
    retries = Delivery.objects.filter(body__startswith=audience.RETRY)
    _rewrite(retries, "body", lambda body: audience.RETRY + keyed(body.removeprefix(audience.RETRY)))


def _rehash_all(key: bytes) -> None:
    """Recomputes every hash. Invariant: whatever a stored hash blocked or held, its successors do too."""
    now = timezone.now()
    for each in in_force(now):
        standing_approvals.end(each, Ending.KEY_LOST, now)
    history = defaultdict(list)
    for entry in ActionHistory.objects.filter(at__gt=now - HISTORY_PERIOD).order_by("id"):
        history[entry.card_id].append(entry)
    for batch in _batches(Card.objects.all(), "action", "state_text", "needs_attention", "admitted_at"):
        for card_id, old, text, needs_attention, admitted_at in batch:
            successors = _successors(key, card_id, old)
            Card.objects.filter(id=card_id).update(
                action=successors(old)[0], state_text=_rehash_state(text, successors)
            )
            if needs_attention or admitted_at:
                _replace_blocks(card_id, successors)
            _replace_history(history.get(card_id, []), old, successors)
    spending.rename_pots(key)
    lookup_hashes.rehash_all(key)
    changes.route_open_cards_again()
    changes.record("hash_key_replaced", None)


def _successors(key: bytes, card_id: UUID, latest_hash: str) -> _Successors:
    """Returns a card's mapping. An earlier hash does not name its revision, so it maps to every earlier one."""
    by_revision = []
    for revision in Revision.objects.filter(card=card_id).select_related("content").order_by("-number").iterator(1):
        try:
            body, is_erased = CardBody.parse(revision.content.value), revision.content.erased_by_id is not None
        except (Refusal, ValueError):
            environment, tool = Card.objects.values_list("environment", "tool").get(id=card_id)
            body, is_erased = CardBody(environment=environment or None, action=Action(tool=tool)), True
        by_revision.append(hashes.any_arguments(body) if is_erased else hashes.keyed(key, body.fingerprint))
    latest, earlier = by_revision[:1], sorted(set(by_revision[1:]))
    return lambda old: latest if old == latest_hash else earlier or latest


def _replace_blocks(card_id: UUID, successors: _Successors) -> None:
    for block in list(ActionBlock.objects.filter(card=card_id)):
        for key in _rehashed(ConflictKey.model_validate_json(block.footprint), successors):
            block.action, block.footprint = key.action, key.model_dump_json()
            block.save()
            block.pk = None


def _replace_history(history: list[ActionHistory], latest_hash: str, successors: _Successors) -> None:
    for entry in history:
        actions = successors(entry.action)
        if entry.kind in HOLDING or (entry.action == latest_hash and not hashes.is_of_any_arguments(actions[0])):
            for action in actions:
                entry.action = action
                entry.save()
                entry.pk = None


def _rehash_state(text: str, successors: _Successors) -> str:
    """Returns a card's stored state with its hashes replaced."""
    try:
        state = CardState.model_validate_json(text)
    except ValueError:
        # Nothing can be admitted on a damaged card, and it must not keep the server from starting.
        return text
    if not (state.unknown_effect or state.declared_unknown):
        return text
    # These record that a declaration was already handled, so it is safer to drop one that is ambiguous.
    state.declared_unknown = [new[0] for new in map(successors, state.declared_unknown) if len(new) == 1]
    if effect := state.unknown_effect:
        effect.conflict_keys = [new for old in effect.conflict_keys for new in _rehashed(old, successors)]
    return state.model_dump_json(exclude_defaults=True)


def _rehashed(key: ConflictKey, successors: _Successors) -> list[ConflictKey]:
    return [key.model_copy(update={"action": each}) for each in successors(key.action)]


def _rewrite(rows: QuerySet[Any], column: str, change: Callable[[str], str]) -> None:
    """Rewrites a column in plain SQL, since Django would build a statement for each of maybe millions of rows."""
    meta = rows.model._meta
    sql = f'UPDATE "{meta.db_table}" SET "{column}" = %s WHERE "id" = %s'
    for batch in _batches(rows, column):
        with connection.cursor() as cursor:
            cursor.executemany(sql, [(change(old), meta.pk.get_db_prep_value(pk, connection)) for pk, old in batch])


def _batches(rows: QuerySet[Any], *columns: str) -> Iterator[list[tuple[Any, ...]]]:
    """Yields the rows in batches, each row as its id followed by these columns."""
    ordered = rows.order_by("pk").values_list("pk", *columns)
    batch = list(ordered[:_BATCH])
    while batch:
        yield batch
        batch = list(ordered.filter(pk__gt=batch[-1][0])[:_BATCH])
