import pytest
from django.apps import apps
from django.db import IntegrityError, transaction

from approvals.cards import sweep
from approvals.models import Card
from approvals.models.append_only import Record
from tests.support.shop import MATRIX, charges, codes, note, refund


def test_silence_is_never_consent(shop, clock):
    card_id = shop.waiting(refund(900))
    seen = set()
    for _ in range(20):
        clock.advance("15m")
        sweep.sweep()
        seen.add(Card.objects.get(id=card_id).status)
        assert shop.bot.preflight(card_id, expect=409)["allowed"] is False

    state = shop.bot.read(card_id)
    assert seen == {"requires_approval", "expired"}
    assert (codes(state), state["decisions"]) == (["timed_out"], [])
    timers = [(event["type"], event["actor"]) for event in shop.bot.events(card_id)[2:]]
    assert timers == [("reminded", None), ("escalated", None), ("expired", None)]


def test_an_approval_covers_exactly_what_the_reviewer_saw(shop, clock):
    body = refund(100, evidence=[charges(version="v1")])
    card_id = shop.approved(body)

    def refusal(**fields):
        return shop.bot.preflight(card_id, expect=409, **fields)["code"]

    assert refusal(action=refund(50)["action"]) == "approval_scope_mismatch"
    assert refusal(environment="test") == "approval_scope_mismatch"
    assert refusal(targets=["orders/8"]) == "approval_scope_mismatch"
    assert refusal(evidence_versions={"charges": "v2"}) == "approval_evidence_mismatch"

    shop.bot.revise(card_id, body)
    shop.approve(card_id)
    clock.advance("11m")
    assert refusal() == "approval_expired"

    shop.bot.revise(card_id, body)
    assert refusal() == "not_approved"
    shop.approve(card_id)
    assert shop.bot.preflight(card_id)["allowed"] is True
    assert refusal(attempt="2") == "already_admitted"


def test_approval_is_not_permission(shop):
    fay = shop.site.person("fay", ["reviewers", "finance"], admin=True)
    for body, code in [
        (refund(90000), "blocked_by_rule"),
        (refund(scope={"targets": ["orders/../admin"]}), "target_scope_not_allowed_in_environment"),
    ]:
        card_id = shop.waiting(body)
        state = shop.approve(card_id, fay, expect=409)["state"]
        assert (state["status"], codes(state)[0], state["decisions"]) == ("blocked", code, [])

    card_id = shop.approved()
    shop.site.apply_matrix(MATRIX.replace('"orders/*"', '"orders/9"'))
    assert shop.bot.preflight(card_id, expect=409)["state"]["status"] == "blocked"


def test_an_agents_claims_add_to_the_catalogue_and_never_replace_it(shop):
    assert shop.bot.submit(note())["status"] == "auto_candidate"
    assert shop.bot.submit(note(effect="irreversible_write"))["status"] == "requires_approval"
    assert shop.bot.submit(refund(effect="read_only"))["status"] == "requires_approval"
    understated = shop.bot.submit(refund(5000, title="Refund 5"))
    assert [each["rule"] for each in understated["approvals_needed"]] == ["large-refunds"]
    assert shop.bot.submit(note(confidence=0.99), expect=400)["errors"][0]["pointer"] == "/confidence"


def test_approved_admitted_executed_observed_and_accepted_are_five_separate_records(shop):
    def records():
        state = shop.bot.read(card_id)
        earlier = [bool(state[name]) for name in ("decisions", "admission", "outcome", "observations")]
        return [*earlier, state["acceptance"] == "accepted"]

    shop.site.apply_matrix(MATRIX.replace("require: [scope, evidence]", "require: []\n    verify: true"))
    card_id = shop.approved()
    assert records() == [True, False, False, False, False]
    shop.bot.report(card_id, expect=409)
    shop.bot.preflight(card_id)
    assert records() == [True, True, False, False, False]
    shop.bot.report(card_id)
    assert records() == [True, True, True, False, False]
    shop.ada.post(f"cards/{card_id}/observations", {"effect": "happened", "summary": "The bank shows it"})
    assert records() == [True, True, True, True, False]
    shop.ada.decide(card_id, "accept")
    assert records() == [True] * 5


def test_an_unknown_earlier_effect_is_not_retried(shop, clock):
    first = shop.admitted()
    clock.advance("31m")
    retry = shop.bot.submit(refund())
    assert (retry["status"], retry["next"], codes(retry)[0]) == ("blocked", "observe", "effect_unknown")
    neighbour = shop.site.agent("other", ["production"]).submit(note())
    assert (neighbour["status"], neighbour["next"]) == ("blocked", "wait")
    shop.approve(retry["id"], expect=409)

    looked = {"effect": "not_happened", "summary": "No refund at the bank", "evidence": [charges()]}
    assert shop.bot.post(f"cards/{first}/observations", looked)["unsettled"] is False
    assert shop.status(retry["id"]) == "requires_approval"
    assert Card.objects.get(id=neighbour["id"]).status == "requires_approval"


def test_records_are_only_added(orders):
    # Its confirmation is an observation.
    orders.paid()
    records = [model for model in apps.get_models() if issubclass(model, Record)]
    assert {"Revision", "Decision", "MatrixVersion", "Event"} < {model.__name__ for model in records}

    for model in records:
        row = model.objects.order_by("pk")[0]
        with pytest.raises(IntegrityError, match="only added"), transaction.atomic():
            row.save(force_update=True)
        with pytest.raises(IntegrityError, match="only added"), transaction.atomic():
            model.objects.filter(pk=row.pk)._raw_delete("default")
