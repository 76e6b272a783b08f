"""No stored hash lets someone with the database guess erased content, and keying the hashes lifts no block."""

import secrets
from hashlib import sha256

import pytest
from django.core.management import call_command
from django.db import connection

from admission.base import jsontext
from admission.card.document import Card as CardBody
from approvals.cards import failovers
from approvals.core import changes
from approvals.models import Delivery, Installation, StandingApproval, User
from approvals.notify import dispatch, receivers
from approvals.operations import installation, key_rotation
from approvals.operations.backups import invalidation
from tests.approvals.audit.test_erasure import erase, observe, verify_everywhere
from tests.approvals.web.reading import visit
from tests.support.shop import card, codes, note, refund
from tests.support.standing import Team, call

PIN = 417


def plain_hash(body):
    return CardBody.parse({"environment": "default"} | body).fingerprint


def tables_with(*texts):
    with connection.cursor() as cursor:

        def rows(table):
            cursor.execute(f'SELECT * FROM "{table}"')
            return repr(cursor.fetchall())

        return {table for table in connection.introspection.table_names() if any(map(rows(table).__contains__, texts))}


def elsewhere(body):
    """The same action on another target, so that only the action's hash can block it."""
    return body | {"scope": {"targets": [f"orders/{secrets.token_hex(4)}"]}}


def change_the_secret_key(settings, *, with_old_key):
    installation.check_key()
    old, settings.SECRET_KEY = settings.SECRET_KEY, secrets.token_urlsafe(48)
    key_rotation.accept_new_key(old if with_old_key else None)


def test_the_plain_hash_of_an_erased_action_is_in_no_table_or_export(shop, settings):
    settings.EMAIL_HOST, settings.PUBLIC_URL = "mail.example.invalid", "http://localhost"
    receivers.set_email(None, User.objects.get(username="ada"), "ada@example.invalid")
    rejected = shop.waiting(refund(PIN))
    shop.ada.decide(rejected, "reject", reason="No")
    asked_again = shop.waiting(refund(PIN))
    dispatch.dispatch_backlog()
    assert Delivery.objects.filter(body__startswith="again ")
    unsettled = shop.waiting(refund(PIN, prior_effect="unknown"))
    for card_id in (rejected, asked_again, unsettled):
        erase(card_id)
    assert tables_with(plain_hash(refund(PIN))) == set()
    assert plain_hash(refund(PIN)) not in verify_everywhere()


def test_nor_are_the_plain_hashes_of_a_standing_approval(site):
    team, body = Team(site), call(n=PIN) | {"unknowns": [f"Whether {PIN} is right"]}
    card_id = team.bot.submit(body)["id"]
    team.ada.decide(card_id, "approve", acknowledged=True, standing={"for": "1h", "uses": 5})
    erase(card_id)
    terms = StandingApproval.objects.get().facts
    assert tables_with(plain_hash(body), sha256(jsontext.canonical(body["unknowns"][0]).encode()).hexdigest()) == set()
    assert terms.known
    assert all(len(each) == 32 for each in (terms.scope, *terms.known)), "Only a keyed hash is this short"


@pytest.mark.parametrize("with_old_key", [True, False])
def test_a_new_secret_key_lifts_no_block_and_no_hold(shop, settings, with_old_key):
    bot, ada = shop.bot, shop.ada
    bot.preflight(shop.waiting(note("flying", 1)))
    doubted = shop.waiting(note("first", 2, prior_effect="unknown"))
    bot.revise(doubted, note("second", 2))
    ada.decide(shop.waiting(note("taken", 3, unknowns=["Why"])), "take_over", reason="Mine")
    ada.decide(shop.waiting(note("refused", 4, unknowns=["Why"])), "reject", reason="No")
    approved = shop.approved(refund(order=5))

    change_the_secret_key(settings, with_old_key=with_old_key)

    for body, code in [
        (note("flying", 1), "in_flight"),
        (note("first", 2), "effect_unknown"),
        (note("second", 2), "effect_unknown"),
        (note("taken", 3), "taken_over"),
        (note("refused", 4), "previously_rejected"),
    ]:
        assert code in codes(bot.submit(elsewhere(body))), code
    assert bot.submit(note("unrelated", 6))["status"] == "auto_candidate"
    assert bot.preflight(approved)["allowed"]
    observe(bot, doubted, "not_happened")
    assert codes(bot.submit(elsewhere(note("first", 2)))).count("previously_held") == 1
    verify_everywhere()


def test_an_erased_card_still_blocks_only_its_own_action_under_a_new_secret_key(shop, settings):
    bot = shop.bot
    bot.preflight(card_id := shop.waiting(note("secret")))
    erase(card_id)
    change_the_secret_key(settings, with_old_key=True)
    assert "in_flight" in codes(bot.submit(note("secret")))
    assert bot.submit(note("other"))["status"] == "auto_candidate"


@pytest.mark.parametrize("losses", [1, 2])
def test_once_the_key_is_lost_an_erased_card_blocks_its_whole_tool_until_it_is_settled(shop, settings, losses):
    bot = shop.bot
    bot.preflight(card_id := shop.waiting(note("secret")))
    bot.report(card_id, "unknown")
    erase(card_id)
    shop.ada.decide(rejected := shop.waiting(refund(order=8)), "reject", reason="No")
    erase(rejected)
    for _ in range(losses):
        change_the_secret_key(settings, with_old_key=False)

    repeat, other = (shop.waiting(elsewhere(note(text))) for text in ("secret", "other"))
    assert [shop.status(repeat), shop.status(other)] == ["blocked", "blocked"]
    assert bot.submit(note("secret", environment="test"))["status"] == "auto_candidate"
    assert bot.submit(card("orders.read", {"order": 9}))["status"] == "auto_candidate"
    assert "previously_rejected" in codes(bot.submit(refund(order=8)))
    observe(shop.site.person("ada"), card_id, "not_happened")
    assert shop.status(repeat) == "requires_approval"


@pytest.mark.parametrize("gap", ["restore", "failover"])
def test_the_hold_on_an_erased_action_that_may_have_run_outlives_a_lost_key(shop, settings, gap):
    card_id = shop.waiting(note("secret"))
    if gap == "restore":
        invalidation.void(failovers.last_event_time())
    else:
        with changes.changing():
            failovers._send_back_to_people(1, 2)
    erase(card_id)
    assert "open_in_backup" in codes(shop.bot.submit(note("secret")))
    change_the_secret_key(settings, with_old_key=False)
    assert "open_in_backup" in codes(shop.bot.submit(note("secret")))


def test_a_standing_approval_outlives_a_new_secret_key_and_ends_if_the_old_one_is_lost(site, settings):
    team = Team(site)
    given = team.give()["id"]
    team.bot.revise(given, call(n=2))
    change_the_secret_key(settings, with_old_key=True)
    covered = team.bot.submit(call())
    assert covered["status"] == "approved"

    change_the_secret_key(settings, with_old_key=False)
    team.bot.preflight(covered["id"], expect=409)
    assert "key was lost" in visit(site.person("root", admin=True), "/standing")["ended"]


@pytest.mark.parametrize("left", ["", "damaged"])
def test_without_a_readable_hash_key_nothing_is_admitted_until_migrate_has_made_a_new_one(shop, left):
    shop.bot.preflight(shop.waiting(note("flying")))
    automatic = shop.waiting(note("waiting", 8))
    with changes.changing():
        Installation.objects.update(sealed_hash_key=left)
    shop.bot.submit(note("flying"), expect=503)
    shop.bot.preflight(automatic, expect=503)

    call_command("migrate", verbosity=0)
    assert "in_flight" in codes(shop.bot.submit(note("flying")))
    assert shop.bot.preflight(automatic)["allowed"]
