"""`POST /cards?admit=ATTEMPT`. Its races are in `cards/test_races.py`."""

import jwt
import pytest

from approvals.audit import linking, verify, verify_card
from approvals.audit.chain import Walk
from approvals.core import pauses
from approvals.models import Admission, Card, OutboxEntry, Summary
from tests.approvals.cards.receipts.tokens import key_of
from tests.support.shop import MATRIX, charges, codes, note, refund
from tests.support.standing import Team, call


def admit(agent, body, attempt="1", expect=201):
    return agent.post(f"cards?admit={attempt}", body, expect=expect)


def test_an_automatic_card_is_admitted_with_a_receipt_and_can_be_reported(shop):
    answer = admit(shop.bot, note(), "try%201")
    assert (answer["allowed"], answer["replayed"], answer["status"], answer["next"]) == (
        True,
        False,
        "admitted",
        "report",
    )
    keys = jwt.PyJWKSet.from_dict(shop.site.anonymous().get("/.well-known/jwks.json").json())
    claims = jwt.decode(answer["receipt"], keys[key_of(answer["receipt"])], algorithms=["EdDSA"])
    assert (claims["iss"], claims["card"], claims["attempt"]) == ("http://localhost", answer["id"], "try 1")
    assert shop.bot.report(answer["id"], attempt="try 1")["outcome"]["result"] == "succeeded"


def test_it_stores_the_events_and_records_of_the_two_calls(shop):
    def stored(card):
        return {
            "events": [(each.type, each.actor, each.data | {"digest": ""}) for each in card.events.order_by("seq")],
            "routings": list(card.routings.values_list("revision", "status", "afresh")),
            "admission": Admission.objects.values("seq", "attempt", "revision", "approvers", "automatic").get(
                card=card
            ),
            "summary": Summary.objects.values("way", "waiting", "rules").get(card=card),
            "chained": [each.finding for each in verify_card.checked(verify_card.own(card))],
        }

    at_once, in_two_calls = admit(shop.bot, note(order=1))["id"], shop.waiting(note(order=2))
    shop.bot.preflight(in_two_calls)
    linking.link(list(OutboxEntry.objects.order_by("event_id")))
    verify.verify(Walk())
    assert stored(Card.objects.get(id=at_once)) == stored(Card.objects.get(id=in_two_calls))
    assert shop.event_types(at_once) == ["submitted", "routed", "admitted"]


def test_any_other_card_waits_as_usual(shop):
    def assert_waits(body, status, code):
        answer = admit(shop.bot, body)
        assert (answer["allowed"], answer["status"], "receipt" in answer) == (False, status, False)
        assert code in codes(answer)

    shop.site.apply_matrix(MATRIX.replace("route: auto", "route: auto, limit: {count: 1, per: 1h}"))
    question, options = {"environment": "test"}, [{"id": name, "label": name} for name in "ab"]
    assert_waits(refund(), "requires_approval", "approval_required")
    assert_waits(refund(60000), "blocked", "blocked_by_rule")
    assert_waits(note(evidence=[]), "needs_evidence", "action_card_incomplete")
    assert_waits(note(evidence=[charges(observed_at="2001-01-01T00:00:00Z")]), "needs_evidence", "evidence_not_ready")
    assert_waits(note(environment=None), "needs_evidence", "action_card_incomplete")
    assert_waits(note(unknowns=["Who it is"]), "requires_approval", "has_unknowns")
    assert_waits(note(order=2, prior_effect="unknown"), "blocked", "effect_unknown")
    assert_waits(question | {"kind": "review", "conclusion": "It is so"}, "requires_approval", "approval_required")
    assert_waits(question | {"kind": "choice", "options": options}, "requires_approval", "approval_required")
    assert admit(shop.bot, note())["allowed"] is True
    assert_waits(note(), "blocked", "in_flight")
    assert_waits(note(order=3), "requires_approval", "limit_reached")
    shop.site.apply_matrix(MATRIX.replace("route: auto", "route: auto, sample: 1"))
    assert_waits(note(order=4), "requires_approval", "spot_check")
    shop.site.apply_matrix(MATRIX)
    pauses.pause(None, "Incident")
    assert_waits(note(order=5), "blocked", "paused")
    assert Admission.objects.count() == 1


def test_a_standing_approval_admits_it_and_loses_one_use(site):
    team = Team(site)
    given = team.give(call("look"), uses=2)
    answers = [admit(team.bot, call("look")) for _ in range(3)]
    assert [(each["allowed"], each["standing"]) for each in answers] == [(True, given["standing"])] * 2 + [
        (False, None)
    ]
    assert [each.approvers for each in Admission.objects.all()] == [["ada"]] * 2
    assert team.bot.read(given["id"])["status"] == "requires_approval"


def test_the_same_key_and_attempt_replay_a_lost_reply(shop):
    body = note(key="k", evidence=[charges(version="v1")])
    first, again = admit(shop.bot, body), admit(shop.bot, body, expect=200)
    assert (again["allowed"], again["replayed"], again["receipt"]) == (True, True, first["receipt"])
    assert (again["seq"], Admission.objects.count()) == (first["seq"], 1)
    assert admit(shop.bot, body | {"title": "Another"}, expect=409)["code"] == "key_reused"
    assert "allowed" not in shop.bot.submit(body, expect=200)


@pytest.mark.parametrize(
    ("meanwhile", "attempt", "code"),
    [
        (lambda shop, card_id, clock: None, "2", "already_admitted"),
        (lambda shop, card_id, clock: clock.advance("61s"), "1", "already_admitted"),
        (lambda shop, card_id, clock: shop.bot.report(card_id), "1", "already_admitted"),
        (lambda shop, card_id, clock: pauses.pause(None, "Incident"), "1", "paused"),
        (lambda shop, card_id, clock: shop.site.apply_matrix(MATRIX.replace("auto", "block")), "1", "policy_changed"),
    ],
)
def test_no_other_repeat_is_allowed(shop, clock, meanwhile, attempt, code):
    body = note(key="k")
    meanwhile(shop, admit(shop.bot, body)["id"], clock)
    again = admit(shop.bot, body, attempt, expect=200)
    assert (again["allowed"], again["code"], "receipt" in again) == (False, code, False)


def test_a_repeat_never_admits_a_card_that_has_waited(shop):
    approved, automatic = refund(key="approved"), note(key="automatic")
    shop.approve(admit(shop.bot, approved)["id"])
    shop.bot.submit(automatic)
    for body in (approved, automatic):
        again = admit(shop.bot, body, expect=200)
        assert (again["allowed"], again["next"]) == (False, "preflight")
        assert shop.bot.preflight(again["id"])["allowed"] is True


def test_the_attempt_must_be_named_once(shop):
    for attempt in ("", "%20", "%00", "x" * 501, "1&admit=1"):
        assert admit(shop.bot, note(), attempt, expect=400)["errors"][0]["pointer"].startswith("/admit")
    assert not Card.objects.exists()
