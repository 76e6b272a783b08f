"""What the server signs, and with which key."""

import io

import joserfc.jwk
import joserfc.jwt
import jwt
import pytest
from django.core.management import call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext
from secondkey_client.receipts import args_hash

from approvals.models import Event, User
from tests.approvals.cards.receipts.tokens import claims_of, key_of
from tests.support.shop import MATRIX, note, refund


def published(site):
    return site.anonymous().get("/.well-known/jwks.json").json()


def key_ids(site):
    return [each["kid"] for each in published(site)["keys"]]


def rotate(*options):
    call_command("receipts", "rotate", *options, stdout=(out := io.StringIO()))
    return out.getvalue()


@pytest.mark.filterwarnings("ignore:EdDSA is deprecated")
def test_two_libraries_verify_what_was_admitted(shop):
    card_id = shop.approved(refund(19.5))
    receipt, keys = shop.bot.preflight(card_id, attempt="try 1")["receipt"], published(shop.site)
    claims = jwt.decode(receipt, jwt.PyJWKSet.from_dict(keys)[key_of(receipt)], algorithms=["EdDSA"])
    assert joserfc.jwt.decode(receipt, joserfc.jwk.KeySet.import_key_set(keys), ["EdDSA"]).claims == claims
    assert claims.pop("exp") - claims.pop("iat") == 120
    assert claims == {
        "iss": "http://localhost",
        "jti": card_id,
        "card": card_id,
        "attempt": "try 1",
        "agent": "bot",
        "environment": "production",
        "tool": "orders.refund",
        "args_sha256": args_hash({"order": 7, "amount": 19.5}),
        "approvers": ["ada"],
    }
    assert "receipt" not in shop.bot.read(card_id) | shop.bot.preflight(card_id, expect=409)


def test_the_keys_are_public_and_hold_nothing_private(site):
    response = site.anonymous().get("/.well-known/jwks.json")
    assert (response.headers["Cache-Control"], response.cookies) == ("public, max-age=60", {})
    assert [set(each) for each in response.json()["keys"]] == [{"kty", "crv", "x", "kid", "use", "alg"}]


def test_a_replay_states_the_same_whatever_has_changed(shop, clock):
    card_id = shop.approved()
    first = shop.bot.preflight(card_id)["receipt"]
    clock.advance("50s")
    User.objects.filter(username="ada").update(is_active=False)
    shop.site.apply_matrix(MATRIX.replace("report_within: 30m", "report_within: 1m"))
    assert shop.bot.preflight(card_id)["receipt"] == first
    rotate()
    assert claims_of(shop.bot.preflight(card_id)["receipt"]) == claims_of(first)


def test_it_names_the_edited_arguments_and_ends_with_the_time_to_report(shop):
    matrix = MATRIX.replace("irreversible_write, targets", "irreversible_write, editable: [amount], targets")
    shop.site.apply_matrix(matrix.replace("report_within: 30m", "report_within: 30s"))
    card_id, edited = shop.waiting(refund(400, editable=True)), {"order": 7, "amount": 250}
    shop.approve(card_id, args=edited)
    claims = claims_of(shop.bot.preflight(card_id)["receipt"])
    assert (claims["args_sha256"], claims["exp"] - claims["iat"]) == (args_hash(edited), 30)


def test_an_automatic_receipt_names_nobody_and_costs_no_query(shop):
    shop.bot.preflight(shop.waiting(note(order=1)))
    with CaptureQueriesContext(connection) as queries:
        admitted = shop.bot.preflight(shop.waiting(note(order=2)))
    assert claims_of(admitted["receipt"])["approvers"] == []
    about_keys = [each["sql"] for each in queries if "receiptkey" in each["sql"] or "key_fingerprint" in each["sql"]]
    assert about_keys
    assert all("stamp" in each for each in about_keys), "Only the read of the policy"


def test_an_old_key_is_published_until_its_receipts_have_expired_or_it_is_revoked(shop, clock):
    old = key_of(shop.bot.preflight(shop.waiting(note(order=1)))["receipt"])
    said = rotate()
    new = key_of(shop.bot.preflight(shop.waiting(note(order=2)))["receipt"])
    assert new in said
    clock.advance("2m")
    assert key_ids(shop.site) == [new, old]
    rotate()
    clock.advance("61s")
    assert key_ids(shop.site)[1:] == [new]
    rotate("--revoke")
    assert key_ids(shop.site) == [Event.objects.get(type="receipt_keys_revoked").data["key"]]
    assert Event.objects.filter(type="receipt_key_rotated").earliest("id").data == {"key": new}
