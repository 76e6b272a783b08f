"""The client's verifier, against a stand-in that publishes keys which the test holds."""

import time
from types import SimpleNamespace

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from jwt.algorithms import OKPAlgorithm
from secondkey_client import Unavailable, receipts
from secondkey_client.receipts import InvalidReceipt, Verifier, args_hash
from secondkey_client.testing import FakeSecondkey

from tests.approvals.cards.receipts.tokens import forged
from tests.client.scripted import ScriptedServer, drop, reply

KEYS = {name: Ed25519PrivateKey.generate() for name in ("old", "new")}
ARGS = {"order": 7, "amount": 1}


def receipt(kid="old", typ="secondkey-receipt+jwt", **changes):
    claims = {
        "iss": "https://sk.example",
        "jti": "1",
        "card": "c",
        "attempt": "a",
        "agent": "bot",
        "approvers": ["ada"],
    }
    claims |= {"environment": "production", "tool": "refund", "args_sha256": args_hash(ARGS)}
    claims |= {"iat": int(time.time()) + 30, "exp": int(time.time()) + 600} | changes
    present = {name: value for name, value in claims.items() if value is not None}
    return jwt.encode(present, KEYS[kid], "EdDSA", {"kid": kid, "typ": typ})


class Service:
    def __init__(self, server):
        self.server, self.spent, self.now = server, [], 0
        self.publish("old")
        self.verifier = self.verifier_with(lambda receipt: not self.spent.append(receipt))

    def verifier_with(self, spend):
        return Verifier(" HTTPS://sk.example:443/", environment="production", spend=spend, fetch_from=self.server.url)

    def publish(self, *names):
        keys = [OKPAlgorithm.to_jwk(KEYS[name].public_key(), as_dict=True) | {"kid": name} for name in names]
        self.server.answers["jwks.json"] = [{"keys": [{"kty": "of a later release"}, *keys]}]

    def answer(self, token, args=ARGS):
        try:
            self.verifier.redeem(token, "refund", args)
        except (InvalidReceipt, Unavailable) as refusal:
            return refusal.code
        return "ok"


@pytest.fixture(scope="module")
def key_server():
    with ScriptedServer() as server:
        yield server


@pytest.fixture
def service(key_server, monkeypatch):
    key_server.requests.clear()
    service = Service(key_server)
    monkeypatch.setattr(receipts, "time", SimpleNamespace(monotonic=lambda: service.now))
    return service


def test_a_refusal_names_its_cause_and_spends_nothing(service):
    refused = {
        "missing": [None, " ", 7],
        "malformed": [
            "x",
            "a.b.c",
            "é\ud800",
            "e30." * 20_000,
            receipt(typ="JWT"),
            receipt(exp=None),
            receipt(jti=None),
        ],
        "bad_signature": [forged(receipt()), receipt().rpartition(".")[0] + "."],
        "unknown_key": [receipt("new")],
        "expired": [receipt(exp=int(time.time()))],
        "other_issuer": [receipt(iss="https://sk.example.org")],
        "other_environment": [receipt(environment="test")],
        "other_tool": [receipt(tool="Refund")],
    }
    refused["malformed"] += [forged(receipt(), "none"), forged(receipt(), "HS256")]
    for code, tokens in refused.items():
        assert [service.answer(each) for each in tokens] == [code] * len(tokens)
    for args in [
        {},
        None,
        ARGS | {"to": None},
        *(ARGS | {"amount": each} for each in (True, "1", float("nan"), "\ud800")),
    ]:
        assert service.answer(receipt(), args) == "other_arguments"
    assert service.spent == []
    assert service.answer(f"{receipt()}\r\n", {"amount": 1.0, "order": 7}) == "ok"
    assert [(each.id, each.agent, each.approvers) for each in service.spent] == [("1", "bot", ("ada",))]


def test_a_store_that_does_not_answer_yes_allows_nothing(service):
    with pytest.raises(TypeError, match="must be a function"):
        service.verifier_with(None)
    for answer, error in ((None, TypeError), (object(), TypeError), (False, InvalidReceipt)):
        with pytest.raises(error):
            service.verifier_with(lambda _receipt, answer=answer: answer).redeem(receipt(), "refund", ARGS)


def test_keys_are_fetched_for_a_new_id_but_not_for_each_and_forgotten_in_a_minute(service):
    assert [service.answer(receipt()) for _ in range(3)] == ["ok"] * 3
    service.publish("new", "old")
    assert {service.answer(receipt("new")) for _ in range(5)} == {"unknown_key"}
    assert [(each.path, each.authorization) for each in service.server.requests] == [("/.well-known/jwks.json", None)]
    service.now = 1
    assert service.answer(receipt("new")) == "ok"
    service.publish("new")
    service.now = 60
    assert service.answer(receipt()) == "ok"
    service.now = 61
    assert (service.answer(receipt()), len(service.server.requests)) == ("unknown_key", 3)


@pytest.mark.parametrize(
    "fault",
    [drop, reply("", 302, Location="/"), reply("<html>"), {"keys": [1]}, {"keys": [{"crv": "Ed25519", "kid": 1}]}],
)
def test_without_fresh_keys_nothing_passes(service, fault):
    assert service.answer(receipt()) == "ok"
    service.server.answers["jwks.json"], service.now = [fault], 30
    assert (service.answer(receipt("new")), service.answer(receipt())) == ("unavailable", "ok")
    service.now = 60
    assert {service.answer(receipt()) for _ in range(3)} == {"unavailable"}
    assert len(service.server.requests) == 3
    service.publish("old")
    service.now = 61
    assert service.answer(receipt()) == "ok"


def test_the_fake_s_receipt_outlasts_the_block_and_opens_no_real_service(service):
    sk = FakeSecondkey()
    sk.will_approve()
    with sk.action("refund", ARGS) as admitted:
        pass
    assert (admitted.receipt, service.answer(admitted.receipt)) == ("fake-receipt-for-card-1", "malformed")
