"""Replaces what was written on an erased card. It is the only change that is ever made to a record."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Self

from admission.base import jsontext
from admission.card import document, erased
from admission.state.case import Case
from admission.state.events import ErasureRecord
from approvals.audit.reading import residue_hash
from approvals.core import write_ahead_log
from approvals.models import Card, Comment, Content, Event, Outcome, UnreadMention

_LeftOf = Callable[[dict[str, Any]], dict[str, Any]]


@dataclass(frozen=True)
class ErasedContent:
    """The replacement of one card's contents, prepared before its `erased` event is stored and applied after."""

    card: Card
    seq: int
    """The `seq` of the `erased` event."""
    for_age: bool
    residues: dict[int, str]
    """What is left of each `Content`, by its id."""

    @classmethod
    def of(cls, card: Card, case: Case) -> Self | None:
        """Returns None unless the command erased the card. It adds the residues' hashes to the `erased` event."""
        if not (case.events and isinstance(record := case.events[-1].record, ErasureRecord)):
            return None
        residues, hashes = {}, {}
        for content_id, left_of in _not_yet_erased(card):
            # One at a time, since each may be a megabyte.
            content = Content.objects.get(id=content_id)
            residues[content_id] = jsontext.dumps(left_of(content.value))
            # Text that was tampered with goes too, but gets no hash, so that erasing hides nothing from `audit verify`.
            if content.true_seal == content.seal:
                hashes[content.seal] = residue_hash(residues[content_id])
        case.events[-1].data["contents"] = hashes
        return cls(card, card.seq + len(case.events), record.for_age, residues)

    def replace(self) -> None:
        """Overwrites the contents. Call it after the events are stored, since each row names the erasure's."""
        event = Event.objects.get(card=self.card, seq=self.seq)
        for content_id, text in self.residues.items():
            Content.objects.filter(id=content_id).update(text=text, salt="", erased_by=event)
        Comment.objects.filter(card=self.card).delete()
        UnreadMention.objects.filter(card=self.card).delete()
        write_ahead_log.note_erasure()


def _not_yet_erased(card: Card) -> Iterator[tuple[int, _LeftOf]]:
    sources: tuple[tuple[Any, _LeftOf], ...] = (
        (card.revisions.values("content"), lambda value: erased.erased_card(document.Card.parse(value))),
        (Outcome.objects.filter(admission_id=card.id).values("content"), erased.erased_report),
        (card.decisions.values("content"), erased.erased_answer),
        (card.observations.values("content"), erased.erased_observation),
        (card.readings.values("content"), erased.erased_facts),
    )
    for content_ids, left_of in sources:
        for content_id in Content.objects.filter(id__in=content_ids, erased_by=None).values_list("id", flat=True):
            yield content_id, left_of
