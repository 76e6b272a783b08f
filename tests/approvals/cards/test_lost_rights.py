"""A right that is taken away also stops the requests that had passed their checks and were waiting for the lock."""

from contextlib import contextmanager
from unittest import mock

import pytest
from django.urls import reverse

from admission.admin.changes import ChangeEnvironments, ResetPassword, SetActive, SetRole
from approvals.accounts import agents, sign_ins
from approvals.core import pauses, transactions
from approvals.models import Admission, Card, Decision, Pause, Token, User
from approvals.operations import admin_changes
from tests.support.callers import Person
from tests.support.in_process import URL, DjangoTransport
from tests.support.shop import MATRIX, codes, note, refund


@contextmanager
def just_before_the_lock(change):
    """Makes `change` once the next request has been authenticated, as if it had won the race for the lock."""
    writing, waiting = transactions.writing, [change]

    def after_the_change(**options):
        if waiting:
            with transactions.checked_by(None):
                waiting.pop()()
        return writing(**options)

    with mock.patch.object(transactions, "writing", after_the_change):
        yield
    assert not waiting


def revoke():
    agents.revoke_token(None, Token.objects.get().pk)


def withdraw_production():
    admin_changes.submit(None, ChangeEnvironments(agent="bot", withdraw=("production",)))


def test_a_revoked_token_is_admitted_no_more(shop):
    card_id = shop.approved()
    with just_before_the_lock(revoke):
        refusal = shop.bot.preflight(card_id, expect=401)
    assert (refusal["code"], refusal["allowed"], Admission.objects.count()) == ("invalid_token", False, 0)


def test_a_revoked_token_gets_no_replay(shop):
    card_id = shop.admitted()
    with just_before_the_lock(revoke):
        shop.bot.preflight(card_id, expect=401)


@pytest.mark.parametrize("act", ["submit", "revise", "withdraw", "report"])
def test_a_revoked_token_changes_no_card(shop, act):
    card_id = shop.admitted() if act == "report" else shop.waiting()
    arguments = {"submit": [note()], "revise": [card_id, refund(5)]}.get(act, [card_id])
    before = list(Card.objects.values_list("id", "seq"))
    with just_before_the_lock(revoke):
        getattr(shop.bot, act)(*arguments, expect=401)
    assert list(Card.objects.values_list("id", "seq")) == before


def test_a_withdrawn_environment_is_admitted_no_more(shop):
    card_id = shop.approved()
    with just_before_the_lock(withdraw_production):
        assert codes(shop.bot.preflight(card_id, expect=409)["state"])[0] == "environment_not_allowed"


def test_a_card_for_a_withdrawn_environment_is_blocked(shop):
    shop.waiting()
    with just_before_the_lock(withdraw_production):
        assert codes(shop.bot.submit(note()))[0] == "environment_not_allowed"


@pytest.mark.parametrize("change", ["withdrawn", "removed", "blocked"])
def test_what_is_forbidden_since_its_admission_gets_no_replay(shop, change):
    card_id = shop.admitted()
    assert shop.bot.preflight(card_id)["replayed"] is True
    if change == "withdrawn":
        withdraw_production()
    else:
        old, new = ("production:", "staging:") if change == "removed" else ("> 50000", "> 50")
        shop.site.apply_matrix(MATRIX.replace(old, new))
    assert shop.bot.preflight(card_id, expect=409)["code"] == "policy_changed"


def end_sign_ins():
    ada = User.objects.get(username="ada")
    sign_ins.end(ada, sign_ins.sessions_of(ada))


@pytest.mark.parametrize(
    "change",
    [
        lambda: admin_changes.submit(None, SetActive(username="ada", active=False)),
        lambda: admin_changes.submit(None, ResetPassword(username="ada", secret_hash="0" * 64)),
        end_sign_ins,
    ],
    ids=["deactivated", "password reset", "sign-in ended"],
)
def test_someone_who_was_signed_out_decides_nothing(shop, change):
    card_id = shop.waiting()
    ada = Person(URL, "ada", transport=DjangoTransport())
    with just_before_the_lock(change):
        shop.approve(card_id, ada, expect=403)
    assert not Decision.objects.exists()


def test_an_admin_who_was_demoted_lifts_no_stop_switch(shop):
    shop.site.add_user("zoe", admin=True)
    admin = shop.site.person("max", admin=True)
    pauses.pause(None, "Incident")
    with just_before_the_lock(lambda: admin_changes.submit(None, SetRole(username="max", role="reviewer"))):
        assert admin.http.post(reverse("resume")).status_code == 403
    assert Pause.objects.exists()
