"""The row writer builds and stores what Django itself would."""

from datetime import UTC, datetime, timedelta, timezone

import pytest
from django.apps import apps
from django.db import IntegrityError, transaction
from django.db.transaction import TransactionManagementError

from approvals.db import rows
from approvals.models import Agent, Card, Event, User


def test_a_new_row_has_every_field_of_its_model():
    for model in apps.get_app_config("approvals").get_models():
        ours, djangos = vars(rows.new(model)), vars(model())
        assert {name: type(each) for name, each in ours.items()} == {name: type(each) for name, each in djangos.items()}


def test_new_rows_share_no_default_and_know_their_relations():
    owner = User(id=7)
    first, second = rows.new(Agent, owner=owner), rows.new(Agent, owner=None)

    assert (first.owner_id, first.owner, second.owner_id, second.owner) == (7, owner, None, None)
    assert first.environments is not second.environments
    assert rows.new(Card).id != rows.new(Card).id
    with pytest.raises(AssertionError):
        rows.new(Agent, nmae="misspelt")


def test_a_time_in_any_zone_is_stored_as_django_stores_it(db):
    for moment in (datetime(2031, 1, 1, tzinfo=UTC), datetime(2031, 1, 1, 1, 2, 3, 4, timezone(timedelta(hours=9)))):
        rows.insert([event := rows.new(Event, type="noted", actor_kind="system", data="text", at=moment)])
        assert Event.objects.values_list("id", "data").get(at=moment) == (event.id, "text")


def test_nothing_is_written_in_a_broken_transaction(db):
    with transaction.atomic():
        Agent.objects.create(name="bot")
        with pytest.raises(IntegrityError):
            Agent.objects.create(name="bot")
        with pytest.raises(TransactionManagementError):
            rows.insert([rows.new(Agent, name="other")])
