from approvals.cards import sweep
from approvals.models import User
from tests.support.shop import MATRIX, charges, codes, refund


def test_a_risky_approval_needs_an_acknowledgement(shop):
    card_id = shop.waiting()
    assert shop.approve(card_id, acknowledged=False, expect=400)["errors"][0]["pointer"] == "/acknowledged"
    assert shop.bot.read(card_id)["decisions"] == []


def test_a_rejection_tells_the_agent_why_and_outlasts_every_deadline(shop, clock):
    card_id = shop.waiting()
    shop.ada.decide(card_id, "reject", reason="Already refunded", rejects="Timing", suggestion="Wait a day")
    clock.advance("30d")
    sweep.sweep()
    state = shop.bot.read(card_id)
    assert (state["status"], state["next"]) == ("rejected", "stop")
    assert all(part in state["message"] for part in ("ada", "timing", "Already refunded", "Wait a day"))
    assert state["decisions"][0] | {"rejects": "timing", "by": "ada", "revision": 1} == state["decisions"][0]


def test_an_approval_after_the_deadline_is_refused_with_no_sweep(shop, clock):
    card = shop.bot.submit(refund())
    clock.advance("4h")
    assert shop.approve(card["id"], digest=card["digest"], expect=409)["state"]["status"] == "expired"


def test_a_rejection_from_a_stale_tab_names_the_earlier_decision(shop):
    card_id = shop.approved()
    problem = shop.site.person("ben").decide(card_id, "reject", reason="No", expect=409)
    assert ("approved by ada" in problem["detail"], problem["state"]["status"]) == (True, "approved")


def test_an_old_digest_cannot_approve_even_the_same_content(shop):
    body = refund()
    card = shop.bot.submit(body)
    shop.bot.revise(card["id"], body)
    assert shop.approve(card["id"], digest=card["digest"], expect=409)["code"] == "card_changed"


def test_one_person_is_no_quorum_of_two(shop):
    fay, card_id = shop.site.person("fay", ["finance"]), shop.waiting(refund(900))
    shop.approve(card_id, fay)
    state = shop.approve(card_id, fay, expect=409)["state"]
    assert state["approvals_needed"] == [{"rule": "large-refunds", "reviewers": ["finance"], "count": 2, "have": 1}]
    assert (state["status"], "quorum_unreachable" in codes(state)) == ("requires_approval", True)


def test_the_requester_is_not_independent(shop):
    fay, card_id = shop.site.person("fay", ["finance"]), shop.waiting(refund(900, requested_by="Fay"))
    assert shop.approve(card_id, fay, expect=403)["code"] == "not_independent"


def test_an_escalation_makes_another_group_eligible(shop, clock):
    olga, card_id = shop.site.person("olga", ["on-call"]), shop.waiting(refund(900))
    olga.get(f"cards/{card_id}", expect=404)
    shop.approve(card_id, olga, expect=403)
    clock.advance("1h")
    assert shop.approve(card_id, olga)["approvals_needed"][0]["reviewers"] == ["finance", "on-call"]


def test_a_vote_stops_counting_when_its_author_is_no_longer_eligible(shop):
    card_id = shop.approved()
    User.objects.get(username="ada").groups.clear()
    assert shop.bot.preflight(card_id, expect=409)["code"] == "policy_changed"


def test_a_tighter_matrix_governs_waiting_and_approved_cards(shop):
    waiting, approved = shop.waiting(refund(order=1)), shop.approved(refund(order=2))
    shop.site.apply_matrix(MATRIX.replace("> 500\n", "> 50\n"))
    assert shop.approve(waiting)["status"] == "requires_approval"
    problem = shop.bot.preflight(approved, expect=409)
    assert (problem["code"], problem["state"]["matrix_version"]) == ("policy_changed", 3)
    assert {each["rule"] for each in problem["state"]["approvals_needed"]} == {"defaults", "large-refunds"}


def test_a_looser_matrix_frees_no_waiting_card(shop):
    card_id = shop.waiting(refund(900))
    shop.site.apply_matrix(MATRIX.replace("> 500\n", "> 5000\n"))
    assert shop.approve(card_id)["status"] == "requires_approval"


def test_evidence_requests_are_answered_by_a_revision(shop):
    card_id = shop.waiting()
    state = shop.ada.decide(card_id, "request_evidence", items=["The bank's statement", "The dispute"])
    assert (state["next"], [each["id"] for each in state["evidence_requests"]]) == ("revise", ["r1", "r2"])
    assert shop.bot.revise(card_id, refund(evidence=[charges(answers="r1")]))["status"] == "needs_evidence"
    state = shop.bot.revise(card_id, refund(unavailable={"r2": "No access"}))
    assert (state["status"], [each["answered"] for each in state["evidence_requests"]]) == (
        "requires_approval",
        [True, True],
    )


def test_the_agent_sees_a_takeover_begin_and_end_and_is_never_approved(shop):
    card_id = shop.approved()
    shop.ada.decide(card_id, "take_over", reason="I will ring the bank")
    assert shop.bot.read(card_id)["takeover"]["result"] is None
    copy = shop.bot.submit(refund())
    assert (copy["status"], codes(copy)[0]) == ("blocked", "taken_over")

    shop.ada.decide(card_id, "finish_takeover", result="done", reason="Refunded by phone")
    state = shop.bot.preflight(card_id, expect=409)["state"]
    assert (state["status"], state["takeover"]["result"]) == ("taken_over", "done")
    assert shop.status(copy["id"]) == "requires_approval"


def test_a_card_that_is_handed_back_needs_a_new_approval(shop):
    card_id = shop.approved()
    shop.ada.decide(card_id, "take_over", reason="Let me look")
    assert shop.ada.decide(card_id, "finish_takeover", result="handed_back", reason="Go on")["next"] == "revise"
    assert shop.bot.revise(card_id, refund())["status"] == "requires_approval"
    assert shop.approve(card_id)["status"] == "approved"


def test_stop_revokes_an_approval(shop):
    card_id = shop.approved()
    shop.ada.decide(card_id, "stop", reason="Wrong order")
    assert shop.bot.preflight(card_id, expect=409)["state"]["status"] == "stopped"
