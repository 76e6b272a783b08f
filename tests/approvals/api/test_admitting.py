from approvals.cards import sweep
from approvals.core import pauses
from approvals.models import Admission, Card, Outcome
from tests.support.shop import MATRIX, charges, codes, note, refund


def test_a_lost_reply_is_replayed_for_a_minute(shop, clock):
    card_id = shop.approved()
    first, again = shop.bot.preflight(card_id), shop.bot.preflight(card_id)
    assert (first["replayed"], again["replayed"], again["admission"]) == (False, True, first["admission"])
    clock.advance("61s")
    assert shop.bot.preflight(card_id, expect=409)["code"] == "already_admitted"
    assert Admission.objects.get().approvers == ["ada"]


def test_another_action_is_refused_and_recorded_and_leaves_the_approval(shop):
    card_id = shop.approved(refund(100))
    assert shop.bot.preflight(card_id, action=refund(50)["action"], expect=409)["state"]["status"] == "approved"
    assert shop.event_types(card_id)[-1] == "preflight_refused"
    assert shop.bot.preflight(card_id, action=refund(100.0)["action"])["allowed"] is True


def test_another_agent_can_neither_spend_the_approval_nor_report(shop):
    card, other = shop.bot.read(shop.approved()), shop.site.agent("other", ["production"])
    request = {"attempt": "1", "digest": card["digest"], "action": card["card"]["action"]}
    assert other.post(f"cards/{card['id']}/preflight", request, expect=404)["allowed"] is False
    shop.bot.preflight(card["id"])
    other.report(card["id"], expect=404)
    assert not Outcome.objects.exists()


def test_a_preflight_must_state_the_versions_of_its_evidence(shop):
    card_id = shop.approved(refund(evidence=[charges(version="v1")]))
    problem = shop.bot.preflight(card_id, evidence_versions={}, expect=400)
    assert (problem["allowed"], problem["errors"][0]["pointer"]) == (False, "/evidence_versions/charges")


def test_a_pause_refuses_everything_until_it_ends(shop):
    approved, waiting = shop.approved(refund(order=1)), shop.waiting(refund(order=2))
    pauses.pause(None, "Incident", environment="production")
    arrived = shop.bot.submit(note(order=3))
    assert (arrived["status"], arrived["next"], codes(arrived)[0]) == ("blocked", "wait", "paused")
    assert shop.bot.preflight(approved, expect=409)["code"] == shop.approve(waiting, expect=409)["code"] == "paused"
    assert shop.bot.submit(note(environment="test"))["status"] == "auto_candidate"

    pauses.resume(None, environment="production")
    assert shop.status(arrived["id"]) == "auto_candidate"
    assert shop.bot.preflight(approved)["allowed"] is True


def test_a_copy_waits_while_the_action_is_in_flight(shop):
    first = shop.waiting(note())
    shop.bot.preflight(first)
    copy = shop.bot.submit(note())
    assert (copy["next"], codes(copy)[0]) == ("wait", "in_flight")
    shop.bot.report(first)
    assert Card.objects.get(id=copy["id"]).status == "auto_candidate"


def test_a_report_is_kept_whole_and_cannot_be_changed(shop):
    card_id = shop.admitted()
    outcome = shop.bot.report(card_id, "FAILED", detail="Declined", exit_code=3)["outcome"]
    assert (outcome["result"], outcome["detail"], outcome["exit_code"]) == ("failed", "Declined", 3)
    assert shop.bot.report(card_id, "failed")["outcome"] == outcome
    assert shop.bot.report(card_id, "succeeded", expect=409)["code"] == "outcome_recorded"


def test_silence_after_admission_is_unknown_until_a_late_report(shop, clock):
    card_id = shop.admitted()
    clock.advance("31m")
    sweep.sweep()
    assert Card.objects.get().result == "unknown"
    state = shop.bot.read(card_id)
    assert (state["next"], state["unsettled"], state["outcome"]["reported"]) == ("observe", True, False)
    assert shop.bot.report(card_id)["unsettled"] is False
    assert list(Outcome.objects.order_by("seq").values_list("result", flat=True)) == ["unknown", "succeeded"]


def test_an_agents_observation_needs_evidence_from_after_the_admission(shop, clock):
    card_id = shop.admitted()
    seen = {"effect": "happened", "summary": "Done", "evidence": [charges(observed_at=clock.stamp(ago="1m"))]}
    assert shop.bot.post(f"cards/{card_id}/observations", seen, expect=400)["errors"][0]["pointer"] == "/evidence"


def test_the_message_tells_what_an_observation_found(shop):
    for order, (effect, words) in enumerate(
        {"happened": "Do not run it again", "not_happened": "did not take"}.items()
    ):
        card_id = shop.admitted(refund(order=order))
        shop.bot.report(card_id, "unknown")
        assert words in shop.ada.post(f"cards/{card_id}/observations", {"effect": effect, "summary": "Saw"})["message"]


def test_only_a_person_settles_a_contradiction(shop):
    card_id = shop.admitted()
    shop.bot.report(card_id)
    path, grounds = f"cards/{card_id}/observations", {"summary": "Looked", "evidence": [charges()]}
    assert shop.bot.post(path, grounds | {"effect": "not_happened"})["unsettled"] is True
    assert shop.bot.post(path, grounds | {"effect": "happened"})["unsettled"] is True
    state = shop.ada.post(path, grounds | {"effect": "happened"})
    assert (state["unsettled"], [each["by"] for each in state["observations"]]) == (False, [None, None, "ada"])


def test_a_declared_unknown_effect_survives_withdrawal(shop):
    card_id = shop.waiting(note(prior_effect="unknown"))
    assert shop.bot.withdraw(card_id)["unsettled"] is True
    assert codes(shop.bot.submit(note("Another note on that order")))[0] == "effect_unknown"


def test_failures_in_a_row_bring_in_a_person(shop):
    for _ in range(3):
        card_id = shop.waiting(note())
        shop.bot.preflight(card_id)
        shop.bot.report(card_id, "failed")
    assert "repeated_failures" in codes(shop.bot.submit(note()))


def test_a_rules_limit_counts_admissions_within_its_period(shop, clock):
    shop.site.apply_matrix(MATRIX.replace("route: auto", "route: auto, limit: {count: 1, per: 10m}"))
    shop.bot.preflight(shop.waiting(note(order=1)))
    assert "limit_reached" in codes(shop.bot.submit(note(order=2)))
    clock.advance("11m")
    assert shop.bot.submit(note(order=3))["status"] == "auto_candidate"


def test_a_grave_action_that_already_succeeded_carries_a_warning(shop):
    shop.bot.report(shop.admitted())
    assert "repeated" in codes(shop.bot.submit(refund()))


def test_one_broken_card_does_not_hold_up_the_sweep(shop, clock, caplog):
    broken, sound = shop.waiting(refund(order=1)), shop.waiting(refund(order=2))
    Card.objects.filter(id=broken).update(state_text="{}")
    clock.advance("5h")
    sweep.sweep()
    assert Card.objects.get(id=sound).status == "expired"
    assert broken in caplog.text
