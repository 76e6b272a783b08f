"""The database backs the promises, even against code that goes around the services."""

import uuid

import pytest
from django.db import IntegrityError, transaction

from approvals.models import Admission, Card, Decision, Event, Outcome
from tests.support.shop import refund


def refused():
    return pytest.raises(IntegrityError)


def insert_copy(row, **changes):
    for name, value in changes.items():
        setattr(row, name, value)
    with transaction.atomic():
        row.save(force_insert=True)


def update(card_id, **changes):
    with transaction.atomic():
        Card.objects.filter(id=card_id).update(**changes)


def test_one_admission_per_card_one_vote_per_person_and_one_card_per_key(shop):
    shop.bot.report(shop.admitted(refund(key="k")))
    for row, changes in [
        (Admission.objects.get(), {"attempt": "2"}),
        (Decision.objects.get(), {"id": None}),
        (Outcome.objects.get(), {"id": None}),
        (Card.objects.get(), {"id": uuid.uuid4()}),
    ]:
        with refused():
            insert_copy(row, **changes)


def test_no_card_is_approved_without_a_vote_or_open_without_a_deadline(shop):
    card_id = shop.waiting()
    for changes in [{"status": "approved"}, {"due_at": None}, {"status": "maybe"}]:
        with refused():
            update(card_id, **changes)


def test_a_spent_card_cannot_reopen(shop):
    card_id = shop.admitted()
    with refused():
        update(card_id, status="approved", is_open=True)


def test_only_people_decide(shop):
    shop.approved()
    with refused():
        insert_copy(Event.objects.get(type="decided"), id=None, seq=99, actor_kind="system")
