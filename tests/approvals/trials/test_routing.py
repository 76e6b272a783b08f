"""What a trial lifts, and what it never does, through the API."""

from datetime import timedelta

import pytest

from admission.admin.changes import ChangeEnvironments
from approvals.core import pauses
from approvals.models import Admission
from approvals.operations import admin_changes
from tests.approvals.cards.test_lost_rights import just_before_the_lock
from tests.approvals.trials.trying import call, end_trial, run, start_trial
from tests.support.shop import MATRIX, codes, note, refund

WITH_A_BUDGET = MATRIX + "budgets:\n  - {name: refunds, tools: [orders.refund], sum: args.amount, max: 150, per: 30d}\n"


@pytest.mark.parametrize(
    ("body", "would_be", "cause"),
    [
        (note, "auto_candidate", "auto_candidate"),
        (refund, "requires_approval", "approval_required"),
        (lambda: refund(60000), "blocked", "blocked_by_rule"),
        (lambda: refund(evidence=[]), "needs_evidence", "action_card_incomplete"),
        (lambda: call("uncatalogued"), "blocked", "effect_not_allowed_in_environment"),
    ],
)
def test_an_action_runs_unasked_without_a_receipt_and_keeps_its_routing(trial, body, would_be, cause):
    card = trial.bot.submit(body())
    assert (card["status"], codes(card), card["would_be"]["status"]) == ("auto_candidate", ["on_trial"], would_be)
    assert cause in codes(card["would_be"])
    assert card["id"] not in trial.ada.http.get("/").text
    for answer in (trial.bot.preflight(card["id"]), trial.bot.preflight(card["id"])):
        assert answer["allowed"]
        assert "receipt" not in answer
    assert "approval" not in trial.bot.report(card["id"])["message"]


def test_another_agent_is_not_on_trial(trial):
    card = trial.site.agent("other", ["production"]).submit(refund())
    assert (card["status"], card["would_be"]) == ("requires_approval", None)


def test_the_stop_switch_holds(trial):
    earlier = trial.waiting()
    pauses.pause(None, "Incident")
    assert trial.bot.preflight(earlier, expect=409)["code"] == "paused"
    card = trial.bot.submit(note())
    assert codes(card) == ["paused"]
    assert trial.bot.preflight(card["id"], expect=409)["code"] == "paused"


def test_an_environment_that_is_not_granted_holds(trial):
    earlier = trial.waiting()
    admin_changes.submit(None, ChangeEnvironments(agent="bot", withdraw=("production",)))
    assert codes(trial.bot.preflight(earlier, expect=409)["state"]) == ["environment_not_allowed"]
    for environment in ("production", "nowhere"):
        card = trial.bot.submit(note(environment=environment))
        assert (card["status"], codes(card)) == ("blocked", ["environment_not_allowed"])


def test_an_earlier_rejection_holds_for_a_new_card_and_for_a_revision(shop):
    shop.ada.decide(rejected := shop.waiting(), "reject", reason="No")
    start_trial()
    for card in (shop.bot.submit(refund()), shop.bot.revise(rejected, refund(title="Again"))):
        assert (card["status"], "previously_rejected" in codes(card)) == ("requires_approval", True)
        shop.bot.preflight(card["id"], expect=409)


@pytest.mark.parametrize(
    "body", [refund, lambda: call("uncatalogued", order=7), lambda: refund(scope={"targets": ["outside/7"]})]
)
def test_an_unknown_effect_holds(trial, body):
    run(trial, body(), "unknown")
    again = trial.bot.submit(body())
    assert (again["status"], codes(again)) == ("blocked", ["effect_unknown"])
    trial.bot.preflight(again["id"], expect=409)


def test_an_effect_that_the_agent_declares_unknown_holds(trial):
    card = trial.bot.submit(call("uncatalogued") | {"prior_effect": "unknown"})
    assert (card["status"], card["next"]) == ("blocked", "observe")


def test_a_takeover_holds(shop):
    shop.ada.decide(shop.waiting(), "take_over", reason="Mine")
    start_trial()
    card = shop.bot.submit(refund(5))
    assert codes(card) == ["taken_over"]
    shop.bot.preflight(card["id"], expect=409)


def test_no_real_budget_is_spent_but_the_trial_shows_what_would_be(trial):
    trial.site.apply_matrix(WITH_A_BUDGET)
    first, second = run(trial, refund(100, order=1)), run(trial, refund(100, order=2))
    assert ["over_budget" in codes(each["would_be"]) for each in (first, second)] == [False, True]
    assert "budget_nearly_spent" not in trial.event_types(second["id"])
    end_trial()
    assert "over_budget" not in codes(trial.bot.submit(refund(150, order=3)))


@pytest.mark.parametrize(
    "question",
    [
        {"kind": "review", "conclusion": "It was charged twice."},
        {"kind": "choice", "options": [{"id": "a", "label": "Refund"}, {"id": "b", "label": "Credit"}]},
    ],
)
def test_a_review_or_a_choice_still_asks(trial, question):
    card = trial.bot.submit({"environment": "test", "title": "Which?"} | question)
    assert (card["status"], card["would_be"]) == ("requires_approval", None)


def test_a_card_that_waited_before_the_trial_goes_on_waiting(shop):
    card_id = shop.waiting()
    start_trial()
    assert shop.status(card_id) == "requires_approval"
    shop.approve(card_id)
    assert "receipt" in shop.bot.preflight(card_id)


def test_a_request_for_evidence_is_not_escaped_by_a_revision(shop):
    shop.ada.decide(card_id := shop.waiting(), "request_evidence", items=["The charges"])
    start_trial()
    assert shop.bot.revise(card_id, refund(101))["status"] == "needs_evidence"


@pytest.mark.parametrize("how", ["ended", "ran out"])
@pytest.mark.parametrize("when", ["before the preflight", "just before the lock"])
def test_a_card_is_enforced_if_the_trial_ends_before_it_is_admitted(shop, clock, how, when):
    start_trial(timedelta(minutes=1))
    card_id = shop.waiting()
    end = end_trial if how == "ended" else lambda: clock.advance("61s")
    if when == "before the preflight":
        end()
        refusal = shop.bot.preflight(card_id, expect=409)
    else:
        with just_before_the_lock(end):
            refusal = shop.bot.preflight(card_id, expect=409)
    assert (refusal["state"]["status"], refusal["state"]["would_be"]) == ("requires_approval", None)
    assert not Admission.objects.exists()


def test_a_submission_that_waited_for_the_lock_is_enforced(trial):
    trial.waiting(note())
    with just_before_the_lock(end_trial):
        answer = trial.bot.post("cards?admit=1", refund(), expect=201)
    assert (answer["allowed"], answer["status"]) == (False, "requires_approval")


def test_an_admission_on_trial_is_not_replayed_after_it(trial):
    trial.bot.preflight(card_id := trial.waiting())
    end_trial()
    assert trial.bot.preflight(card_id, expect=409)["code"] == "policy_changed"


def test_an_automatic_card_gets_its_receipt_once_the_trial_has_ended(trial):
    card_id = trial.waiting(note())
    end_trial()
    assert "receipt" in trial.bot.preflight(card_id)
