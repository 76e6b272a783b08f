"""A prepared query gives what Django itself would."""

import inspect
import sys
from uuid import UUID

import pytest
from django.db import models

from approvals.db.prepared import _Statement, prepared
from approvals.models import Card, User
from tests.support import refunds
from tests.support.shop import refund


def plain(value, depth=3):
    """With the rows that were selected beside it."""
    if not isinstance(value, models.Model):
        return value
    columns = {name: (type(each), each) for name, each in vars(value).items() if name != "_state"}
    related = {name: plain(each, depth - 1) for name, each in value._state.fields_cache.items()} if depth else {}
    return type(value), value._state.adding, value._state.db, columns, related


def test_every_prepared_query_reads_as_its_queryset_does(shop, monkeypatch):
    answered, rows_of = set(), _Statement.rows

    def comparing(statement, connection, values):
        rows = rows_of(statement, connection, values)
        run = sys._getframe(1).f_locals
        build = inspect.getclosurevars(run["statement"].__wrapped__).nonlocals["build"]
        assert list(map(plain, rows)) == list(map(plain, build(*run["values"], **run["fixed"]))), build
        answered.update([build.__name__] if rows else [])
        return rows

    monkeypatch.setattr(_Statement, "rows", comparing)
    owned = shop.site.agent("owned", ["production"], owner="ada")
    owned.read(owned.submit(refund(order=1))["id"])
    shop.bot.report(shop.admitted(), "failed")
    shop.bot.report(shop.admitted())
    shop.admitted(refund(order=2))
    body = refund(order=2, key="again")
    shop.bot.submit(body)
    shop.bot.submit(body, expect=200)
    shop.bot.withdraw(shop.waiting())
    shop.site.apply_matrix(refunds.matrix(all_refunds={"max": 60}))
    payer = shop.site.agent("payer")
    given_back = refunds.pay(payer, 1)["id"]
    shop.ada.post(f"cards/{given_back}/observations", {"effect": "not_happened", "summary": "Not at the bank"})
    assert [refunds.pay(payer, order)["status"] for order in (2, 2)] == ["admitted", "blocked"]

    assert answered >= {
        *("_tokens_with", "_stored", "_person", "_installation", "_of_agent", "_agent_of", "ids_with_key"),
        *("open_count", "_with_summary", "_deciding", "_any_past", "near", "_history", "_results", "_decisions"),
        *("_admitted", "_ends", "_given_back", "_first_number", "_numbered"),
    }


@prepared
def named(names):
    return User.objects.filter(username__in=names).order_by("username").values_list("username", flat=True)


def test_values_are_not_kept_from_the_first_call(site):
    for name in ("ada", "bob", "cy"):
        site.add_user(name)

    assert named(("ada", "bob")) == ["ada", "bob"]
    assert named(("cy", "bob")) == ["bob", "cy"]
    assert named(("cy", "%s")) == ["cy"]
    assert named(("ada",)) == ["ada"]
    assert named(()) == []


def test_an_id_may_come_as_text(shop):
    @prepared
    def with_id(card_id: UUID):
        return Card.objects.filter(id=card_id).values_list("id", flat=True)

    card_id = shop.bot.submit(refund())["id"]

    assert with_id(card_id) == with_id(card_id.upper()) == [UUID(card_id)]


def test_none_is_refused_since_it_would_match_nothing(db):
    with pytest.raises(TypeError, match="NoneType"):
        prepared(lambda claim: Card.objects.filter(waits_on=claim))(None)


def test_a_group_finds_only_its_own_members(site):
    ada, bob = site.add_user("ada"), site.add_user("bob", groups=["finance"])

    with pytest.raises(User.DoesNotExist):
        ada.groups.get().members.get(pk=bob.pk)
