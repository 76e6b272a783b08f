import pytest

from approvals.models import Revision
from tests.support.shop import MATRIX, charges, codes, refund


@pytest.fixture(autouse=True)
def amounts_are_editable(shop):
    shop.site.apply_matrix(
        MATRIX.replace("irreversible_write, targets", "irreversible_write, editable: [am*], targets")
    )


def args(amount, order=7):
    return refund(amount, order)["action"]["args"]


def test_only_the_edited_action_is_admitted(shop):
    card = shop.bot.submit(refund(400, editable=True))
    state = shop.approve(card["id"], args=args(250))
    assert (state["status"], state["edited"], state["revision"]) == ("approved", True, 2)
    assert (state["card"]["action"]["args"], state["decisions"][0]["digest"]) == (args(250), state["digest"])
    assert Revision.objects.get(number=2).by.username == "ada"
    assert shop.bot.preflight(card["id"], digest=card["digest"], expect=409)["code"] == "card_changed"
    assert (
        shop.bot.preflight(card["id"], action=card["card"]["action"], expect=409)["code"] == "approval_scope_mismatch"
    )
    assert shop.bot.preflight(card["id"])["allowed"] is True


@pytest.mark.parametrize(
    ("editable", "edit", "pointer"),
    [
        (False, args(1), "/args"),
        (True, args(1, order=8), "/args/order"),
        (True, {"amount": 1}, "/args/order"),
        (True, args(1) | {"to": "me"}, "/args/to"),
    ],
)
def test_an_edit_needs_both_the_agent_and_the_catalogue(shop, editable, edit, pointer):
    card_id = shop.waiting(refund(editable=editable))
    assert shop.approve(card_id, args=edit, expect=400)["errors"][0]["pointer"] == pointer
    assert shop.bot.read(card_id)["revision"] == 1


def test_an_unacknowledged_edit_changes_nothing(shop):
    card_id = shop.waiting(refund(editable=True))
    shop.approve(card_id, args=args(1), acknowledged=False, expect=400)
    assert shop.bot.read(card_id)["edited"] is False


def test_the_same_arguments_are_no_edit(shop):
    state = shop.approve(shop.waiting(refund(100)), args=args(100.0))
    assert (state["status"], state["edited"], state["revision"]) == ("approved", False, 1)


def test_an_edit_is_routed_afresh_and_lifts_no_block(shop):
    raised = shop.approve(shop.waiting(refund(editable=True)), args=args(900))
    assert [(each["rule"], each["have"]) for each in raised["approvals_needed"]] == [("large-refunds", 0)]
    assert shop.approve(shop.waiting(refund(editable=True)), args=args(90000))["status"] == "blocked"


def test_an_editor_is_not_independent_even_after_the_agent_revises(shop):
    fay, gus, hal = (shop.site.person(name, ["finance"]) for name in ("fay", "gus", "hal"))
    card_id = shop.waiting(refund(900, editable=True))
    shop.approve(card_id, gus)
    assert shop.approve(card_id, fay, args=args(800))["approvals_needed"][0]["have"] == 0
    shop.bot.revise(card_id, refund(800, editable=True, intent="As edited"))
    assert shop.approve(card_id, fay, expect=403)["code"] == "not_independent"
    shop.approve(card_id, gus)
    assert shop.approve(card_id, hal)["status"] == "approved"


def test_an_edit_is_never_automatic(shop):
    shop.site.apply_matrix(
        """
        environments: {production: {effects: reversible_write, targets: "*", require: []}}
        tools: {orders.refund: {effect: reversible_write, editable: amount}}
        groups: [finance]
        rules:
          - {name: small, when: args.amount < 10, route: auto}
          - {name: large, when: args.amount >= 10, route: approval, reviewers: finance}
        """
    )
    state = shop.approve(shop.waiting(refund(editable=True)), shop.site.person("fay", ["finance"]), args=args(1))
    assert (state["status"], "edited" in codes(state)) == ("requires_approval", True)


def test_an_edit_into_an_unsettled_action_is_blocked(shop):
    shop.site.apply_matrix(MATRIX.replace("irreversible_write, targets", "irreversible_write, editable: '*', targets"))
    shop.bot.report(shop.admitted(refund(order=8)), "unknown")
    state = shop.approve(shop.waiting(refund(editable=True)), args=args(5, order=8))
    assert (state["status"], codes(state)[0]) == ("blocked", "effect_unknown")


def test_a_refresh_keeps_the_edit_and_the_old_arguments_undo_it(shop, clock):
    card_id = shop.waiting(refund(400, editable=True, evidence=[charges(version="1")]))
    shop.approve(card_id, args=args(250))
    clock.advance("1m")
    kept = shop.bot.revise(card_id, refund(250, editable=True, evidence=[charges(version="1")]))
    undone = shop.bot.revise(card_id, refund(400, editable=True))
    assert [(each["status"], each["edited"]) for each in (kept, undone)] == [
        ("approved", True),
        ("requires_approval", False),
    ]
