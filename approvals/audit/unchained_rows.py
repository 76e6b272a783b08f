"""Finds rows that the chain does not vouch for. Each check is written so that new writes cannot confuse it."""

from typing import Any
from uuid import UUID

from django.db.models import Count, Exists, F, IntegerField, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce

from admission.base.times import parse_duration
from admission.routing.standing_approvals import Ending
from approvals.audit import reading
from approvals.audit.chain import Broken
from approvals.core import audit_entries
from approvals.models import (
    Admission,
    Card,
    ChainHead,
    ChainLink,
    Decision,
    Event,
    LookedUp,
    MatrixVersion,
    Observation,
    OutboxEntry,
    Outcome,
    Revision,
    StandingApproval,
)

_IS_LINKED = Exists(ChainLink.objects.filter(event=OuterRef("pk")))
# No vote from before one of these admits anything after it.
_VOIDS_VOTES = Q(type__in=["expired", "withdrawn", "erased", "restored", "failed_over"]) | Q(
    type="decided", data__decision__in=["reject", "stop", "take_over"]
)


def check() -> None:
    _check_events()
    _check_unlinked()
    _check_records()
    _check_versions()
    _check_cards()
    _check_approvers()
    _check_standing_uses()
    _check_standing_endings()


def check_card(card_id: UUID) -> None:
    _check_records(card_id)
    _check_cards(pk=card_id)
    _check_approvers(pk=card_id)


def _check_events() -> None:
    if link := ChainLink.objects.filter(position__gt=Subquery(ChainHead.objects.values("position")[:1])).first():
        raise Broken(f"Record {link.position} was inserted after the chain's end.")
    if event := Event.objects.exclude(_IS_LINKED | Exists(OutboxEntry.objects.filter(event=OuterRef("pk")))).first():
        raise Broken(f"Event {event.id} ({event.type!a}) is not in the chain: it was inserted.")


def _check_unlinked() -> None:
    """Checks the events that a worker has yet to link against the MACs of their outbox entries."""
    last = OutboxEntry.objects.order_by("event_id").values_list("pk", flat=True).last() or 0
    unlinked = OutboxEntry.objects.filter(event_id__lte=last).exclude(_IS_LINKED)
    after = -(2**63)
    while batch := list(unlinked.filter(event_id__gt=after).order_by("event_id")[: reading.BATCH]):
        after = batch[-1].event_id
        entries = reading.readable([each.event_id for each in batch])
        for each in batch:
            entry = entries.get(each.event_id)
            if not entry or each.mac != audit_entries.outbox_entry_mac(
                each.event_id, audit_entries.digest(entry.plain)
            ):
                raise Broken(f"Event {each.event_id}, which is not linked yet, was changed, deleted or inserted.")
            if not all(map(reading.is_whole, reading.contents_of(entry.contents))):
                raise Broken(f"Event {each.event_id}, which is not linked yet, has content that was changed.")


def _check_records(only: UUID | None = None) -> None:
    for model, card in [
        (Decision, "card"),
        (Admission, "card"),
        (Observation, "card"),
        (LookedUp, "card"),
        (Outcome, "admission"),
    ]:
        its_event = Event.objects.filter(card=OuterRef(f"{card}_id"), seq=OuterRef("seq"))
        rows = model._default_manager.filter(**{f"{card}_id": only} if only else {})
        if card_id := rows.exclude(Exists(its_event)).values_list(f"{card}_id", flat=True).first():
            raise Broken(f"The {model._meta.verbose_name} on card {card_id} has no event: it was inserted.")


def _check_versions() -> None:
    # Versions first: one that is published meanwhile then has its event.
    versions = set(MatrixVersion.objects.values_list("number", flat=True))
    published = {audit_entries.number_in(each, "version") for each in Event.objects.filter(type="matrix_published")}
    if unpublished := versions - published:
        raise Broken(f"Version {min(unpublished)} of the matrix has no event: it was inserted.")


def _check_cards(**only: UUID) -> None:
    events, revisions = Event.objects.filter(card=OuterRef("pk")), Revision.objects.filter(card=OuterRef("pk"))
    facts = LookedUp.objects.filter(card=OuterRef("pk"), is_after=False)
    cards = Card.objects.filter(**only).alias(
        shown_facts=Coalesce("looked_up", 0, output_field=IntegerField()),
        last_facts=_or_zero(facts.order_by("-seq").values("content")[:1]),
        last_seq=_or_zero(events.order_by("-seq").values("seq")[:1]),
        last_content=_or_zero(revisions.order_by("-number").values("content")[:1]),
        all_events=_count(events),
        all_revisions=_count(revisions),
        revising_events=_count(events.filter(type__in=audit_entries.REVISING)),
    )
    sound = Q(last_seq=F("seq"), all_events=F("seq"), content=F("last_content"), all_revisions=F("revising_events"))
    if card_id := cards.exclude(sound).values_list("id", flat=True).first():
        raise Broken(f"Card {card_id} does not match its recorded events and revisions.")
    if card_id := cards.exclude(shown_facts=F("last_facts")).values_list("id", flat=True).first():
        raise Broken(f"Card {card_id} has other facts than those that were recorded for it.")


def _check_approvers(**only: UUID) -> None:
    """Checks admissions against the recorded approvals, since the server would admit on votes forged in a card."""
    rows = Admission.objects.filter(automatic=False, **only).order_by("pk")
    voiding = Event.objects.filter(_VOIDS_VOTES, card=OuterRef("card"), seq__lt=OuterRef("seq")).order_by("-seq")
    rows = rows.annotate(given_on=Coalesce("standing__card", "card"), void_up_to=_or_zero(voiding.values("seq")[:1]))
    batch = list(rows[: reading.BATCH])
    while batch:
        approvals = Decision.objects.filter(card__in=[each.given_on for each in batch], verdict="approve")
        columns = ("card", "by__username", "digest", "details", "seq")
        given = {}
        for card, by, digest, details, seq in approvals.order_by("seq").values_list(*columns):
            given[card, by, digest] = given[card, by, "standing" if "standing" in details else digest] = seq
        for each in batch:
            wanted = {(each.given_on, by, "standing" if each.standing_id else each.digest) for by in each.approvers}
            if not wanted <= given.keys():
                raise Broken(f"Card {each.card_id} was admitted on an approval that is not recorded.")
            if not each.standing_id and any(given[vote] < each.void_up_to for vote in wanted):
                raise Broken(f"Card {each.card_id} was admitted on an approval that had ended.")
        batch = list(rows.filter(pk__gt=batch[-1].pk)[: reading.BATCH])


def _count(of_one_card: QuerySet[Any]) -> Coalesce:
    return _or_zero(of_one_card.values("card").annotate(count=Count("*")).values("count"))


def _or_zero(one_value: Any) -> Coalesce:
    return Coalesce(Subquery(one_value), 0, output_field=IntegerField())


def _check_standing_uses() -> None:
    """Checks the admissions under standing approvals against the decisions that gave them, which are in the chain.

    The server would admit cards on one that was extended or revived in its own row.
    """
    used = StandingApproval.objects.filter(Exists(Admission.objects.filter(standing=OuterRef("pk"))))
    for card_id in list(used.values_list("card", flat=True).distinct()):
        # Admissions first: a standing approval that is given meanwhile then only allows more.
        times = list(Admission.objects.filter(standing__card=card_id).values_list("at", flat=True))
        decisions = Decision.objects.filter(card=card_id, verdict="approve", details__has_key="standing")
        given = [(at, details["standing"]) for at, details in decisions.values_list("at", "details")]
        is_too_often = len(times) > sum(terms["uses"] for _at, terms in given)
        if is_too_often or max(times) > max(at + parse_duration(terms["for"]) for at, terms in given):
            raise Broken(f"The standing approval given on card {card_id} was used more often or later than it allows.")


def _check_standing_endings() -> None:
    for ending in Event.objects.filter(card=None, type="standing_ended").iterator():
        # The last use is recorded after the ending that it causes.
        if ending.data["ending"] != Ending.USED_UP:
            later = Event.objects.filter(card=OuterRef("card"), seq=OuterRef("seq"), id__gt=ending.id)
            if admission := Admission.objects.filter(Exists(later), standing=ending.data["standing"]).first():
                raise Broken(f"Card {admission.card_id} was admitted on a standing approval that had ended.")
