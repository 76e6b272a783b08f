"""What a card's lookups do to its routing, its votes and its preflight."""

from datetime import timedelta

import pytest

from admission import engine
from admission.base.errors import Unavailable
from admission.routing import quorum
from admission.state.events import RoutingRecord
from admission.state.requests import Preflight
from tests.admission.orders import apply_policy, keep_reading, orders, refund, tools
from tests.admission.world import AUTO, OPEN_CONTRACT, asks, refused, sent

MILD = tools(effect="reversible_write")
SMALL = AUTO | {"when": "facts.order.total < 200"}
NOT_YET = "Not allowed yet: Secondkey must first check the facts."


def plan_of(card):
    return card.apply(engine.Tick()).reading_plan


def change(world, **fields):
    world.source["/orders/7"] |= fields


def admit(card, reading=None):
    request = sent(Preflight, {"attempt": "try-1", "digest": card.state.digest, "action": card.body["action"]})
    return card.apply(engine.Admit(request, reading)).preflight


def without_its_source(world, amount=50):
    """Returns a card whose source has kept failing, and is now back."""
    source, world.source = world.source, {}
    card = keep_reading(refund(world, amount), 2)
    world.source = source
    return card


def test_a_card_is_before_nobody_until_its_first_answer():
    card = refund(orders(rules=[asks(reviewers="dba", when="facts.order.total > 100", require="rollback")]), 50)
    digest = card.state.digest
    assert (card.status, card.next, card.codes) == ("blocked", "wait", {"lookup_pending"})
    assert "dba" not in quorum.eligible_groups(card.state)
    assert card.message.startswith(NOT_YET)
    with refused("not_awaiting_decision"):
        card.approve("ada")
    assert (card.look_up().status, card.rules, card.state.digest) == ("needs_evidence", {"ask"}, digest)
    assert card.facts == {"order": {"total": 120, "refunded": 0, "customer": {"name": "Ann Example"}}}


def test_a_rule_that_only_lacked_facts_leaves_nothing_behind():
    strict = asks(when="facts.order.total > 200", max_evidence_age="1m", expire_after="5m", require="rollback")
    world = orders(tools=MILD, rules=[SMALL, strict])
    card = refund(world, 50, evidence=[world.seen(ago="2m")]).look_up()
    assert (card.status, card.state.expires_at - world.now) == ("auto_candidate", timedelta(days=1))


def test_the_invented_refund_is_blocked_until_a_revision_which_reads_again():
    world = orders()
    card = refund(world, 480)
    late = plan_of(card)
    assert (card.look_up().status, card.next) == ("blocked", "stop")
    assert card.message.startswith("Blocked")
    change(world, total=480)
    card.apply(engine.Read(world.read_sources(late)))
    assert card.status == "blocked"
    assert card.revise(intent="The order grew").look_up().status == "requires_approval"


@pytest.mark.parametrize(
    ("changes", "order", "code"),
    [
        ({"contract": OPEN_CONTRACT | {"effects": ["read_only"]}}, 7, "effect_not_allowed_in_environment"),
        ({"tools": tools(args={"type": "object", "required": ["why"]})}, 7, "args_invalid"),
        ({}, "..", "lookup_failed"),
        ({}, [7], "lookup_failed"),
    ],
)
def test_a_card_that_is_blocked_anyway_causes_no_call(changes, order, code):
    card = refund(orders(**changes), 50, order)
    assert (code in card.codes, card.next, plan_of(card)) == (True, "stop", None)
    assert "lookup_pending" not in card.codes


def test_a_rule_that_fails_whatever_the_facts_says_why():
    card = orders().submit("orders.refund", {"order": 7})
    assert (card.next, plan_of(card)) == ("stop", None)
    assert "amount is missing" in card.reason("condition_error").message


def test_a_card_that_is_opened_again_waits_for_its_facts():
    card = refund(orders(), 50).look_up().decide("ada", "reject").revise(intent="Once more")
    assert card.state.has_reason("lookup_pending")
    assert "previously_rejected" in card.look_up().codes


def test_a_card_without_its_environment_goes_back_to_its_agent():
    card = refund(orders(), 50, agent="roamer")
    assert (card.next, plan_of(card)) == ("revise", None)
    assert card.revise(environment="lab").look_up().status == "requires_approval"


def test_a_source_that_keeps_failing_makes_nothing_automatic_until_it_is_back():
    card = without_its_source(orders(tools=MILD, rules=[AUTO]))
    assert (card.status, "lookup_failed" in card.codes) == ("requires_approval", True)
    digest = card.approve("ada").state.digest
    assert (keep_reading(card, 1).codes, card.state.votes) == ({"auto_candidate"}, [])
    assert card.state.digest != digest


@pytest.mark.parametrize(
    "when",
    [
        "args.amount > facts.order.total",
        "args.amount > facts['order'].total",
        "has(facts.order) && args.amount > facts.order.total",
        "!has(facts.order)",
        "'order' in facts && args.amount > facts.order.total",
        "size(facts) == 0",
        "facts.exists(name, facts[name].total < args.amount)",
        "args.amount > 1000 || facts.order.refunded > 0",
        "args.absent > 1 && facts.order.refunded > 0",
    ],
)
def test_a_block_for_lack_of_facts_lasts_until_the_source_is_back(when):
    card = without_its_source(orders(rules=[{"name": "no", "route": "block", "when": when}]))
    assert (card.status, card.next) == ("blocked", "wait")
    assert {"blocked_by_rule", "lookup_failed"} <= card.codes
    assert card.message.startswith(NOT_YET)
    assert (keep_reading(card, 1).status, card.state.revision) == ("requires_approval", 1)


@pytest.mark.parametrize(("over", "meanwhile"), [("block", "blocked"), (None, "requires_approval")])
@pytest.mark.parametrize("keys", [{"sum": "facts.order.total"}, {"by": "facts.order.customer.name"}])
def test_a_budget_that_lacks_facts_lets_nothing_run_unasked(keys, over, meanwhile):
    budget = {"name": "all", "max": 200, "per": "1d"} | keys | ({"over": over} if over else {})
    rule = AUTO | {"within": ["all", "count"], "effects": "irreversible_write"}
    card = without_its_source(orders(rules=[rule], budgets=[budget, {"name": "count", "max": 9, "per": "1d"}]))
    assert (card.status, card.next) == (meanwhile, "wait")
    assert keep_reading(card, 1).codes == {"auto_candidate"}


def test_facts_are_refreshed_while_people_have_the_card_and_a_vote_is_bound_to_them():
    world = orders(rules=[asks(count=2)])
    card = refund(world, 50).look_up().approve("ada")
    seen = card.state.digest
    change(world, unkept=1)
    world.wait("10m")
    assert (card.look_up().state.approvers, card.state.lookups["order"].read_at) == (["ada"], world.now)
    change(world, refunded=1)
    assert card.look_up().state.digest == seen
    world.wait("10m")
    assert card.look_up().state.approvers == []
    with refused("card_changed"):
        card.approve("ben", digest=seen)


def test_other_facts_at_preflight_void_the_votes_and_are_no_revision():
    world = orders()
    card = refund(world, 50).look_up().approve("ada")
    digest = card.state.digest
    change(world, refunded=10)
    with refused("approval_evidence_mismatch"):
        card.preflight()
    assert (card.next, card.state.votes, card.state.revision) == ("wait", [], 1)
    assert card.state.digest != digest
    card.approve("ada").preflight()


def test_only_a_card_that_is_still_automatic_is_admitted_on_other_facts():
    world = orders(tools=MILD, rules=[SMALL])
    first, second = refund(world, 50).look_up(), refund(world, 60).look_up()
    change(world, total=150)
    first.preflight()
    assert first.facts["order"]["total"] == 150
    first.report("failed")
    change(world, total=250)
    with refused("approval_evidence_mismatch"):
        second.preflight()
    assert second.status == "requires_approval"
    change(world, total=150)
    world.wait("10m")
    assert second.look_up().status == "auto_candidate"


def test_a_source_that_is_down_at_preflight_leaves_the_votes():
    world = orders()
    card = refund(world, 50).look_up().approve("ada")
    source, world.source = world.source, {}
    with refused("lookup_failed", Unavailable):
        card.preflight()
    world.source = source
    card.preflight()


def test_the_preflight_locks_the_pot_that_the_new_facts_name():
    budget = {"name": "each", "by": "facts.order.customer.name", "max": 5, "per": "1d"}
    world, locked = orders(tools=MILD, rules=[AUTO], budgets=[budget]), []
    card, look_up = refund(world, 50).look_up(), world.look_up
    world.look_up = lambda ticket, needs: locked.extend(needs.lock_pots) or look_up(ticket, needs)
    change(world, customer={"name": "Bob"})
    card.preflight()
    assert world.spends[0][1].pot in locked


@pytest.mark.parametrize("spelling", [7, "007", "7/", "7;x", "%37", "0_7", "\N{ARABIC-INDIC DIGIT SEVEN}"])
@pytest.mark.parametrize(("result", "code"), [(None, "in_flight"), ("unknown", "effect_unknown")])
def test_a_running_or_unsettled_card_holds_back_others_at_its_address(spelling, result, code):
    world = orders()
    first = refund(world, 100).look_up().approve("ada")
    first.preflight()
    if result:
        first.report(result)
    assert code in refund(world, 99, spelling, agent="rival").codes
    assert code not in refund(world, 99, 8, agent="rival").codes


def test_a_card_that_was_held_back_goes_to_nobody_on_its_old_facts():
    world = orders()
    first = refund(world, 100).look_up().approve("ada")
    first.preflight()
    second = refund(world, 99).look_up()
    change(world, refunded=100)
    first.report("succeeded")
    assert "in_flight" in second.codes, "the source may lag behind the report"
    first.look_up()
    assert "lookup_pending" in second.codes
    assert second.look_up().next == "stop"
    assert {each["status"] for each in second.happened("routed")} == {"blocked"}


def test_a_reading_that_another_card_overtook_admits_nothing():
    world = orders(tools=MILD, rules=[AUTO])
    first, second = refund(world, 100).look_up(), refund(world, 99).look_up()
    stale = world.read_sources(admit(second).must_read)
    first.preflight()
    first.report("failed")
    assert admit(second, stale).must_read


def test_an_older_reading_neither_replaces_a_newer_one_nor_admits():
    world = orders(tools=MILD, rules=[AUTO])
    card = refund(world, 50)
    older = world.read_sources(plan_of(card))
    world.wait(1)
    change(world, refunded=5)
    card.look_up().apply(engine.Read(older))
    assert card.facts["order"]["refunded"] == 5
    assert admit(card, older).must_read


@pytest.mark.parametrize("is_noticed", [False, True])
def test_a_clock_that_was_set_back_hides_no_change(is_noticed):
    world = orders()
    card = refund(world, 50).look_up().approve("ada")
    world.now -= timedelta(minutes=5)
    if is_noticed:
        card.apply(engine.ShiftClock(timedelta(minutes=5)))
        assert card.state.lookups["order"].due_at == world.now + timedelta(minutes=10)
    change(world, refunded=5)
    with refused("approval_evidence_mismatch"):
        card.preflight()


@pytest.mark.parametrize("rule", [asks(reviewers="dba"), {"name": "no", "route": "block"}])
@pytest.mark.parametrize("keep", [["total", "refunded", "customer.name"], ["total", "refunded"]])
def test_new_facts_do_not_lift_what_an_earlier_matrix_required(rule, keep):
    world = orders(tools=MILD, rules=[rule])
    card = refund(world, 50).look_up()
    before = card.status, card.rules
    lookup = MILD["orders.refund"]["lookups"]["order"] | {"keep": keep}
    apply_policy(world, tools=tools(effect="reversible_write", lookups={"order": lookup}), rules=[AUTO])
    card.look_up()
    change(world, refunded=5)
    world.wait("10m")
    assert (card.look_up().status, card.rules) == before
    routings = [each.record for each in card.events if isinstance(each.record, RoutingRecord)]
    assert [each.status for each in routings if each.is_first] == [before[0]], "what a backtest replays"


def test_new_facts_do_not_lift_a_hold():
    world = orders(tools=MILD, rules=[AUTO])
    first, second = refund(world, 100).look_up(), refund(world, 10).look_up()
    first.preflight()
    first.report("unknown")
    assert "effect_unknown" in second.codes
    change(world, refunded=100)
    first.look_up()
    assert (second.look_up().status, second.facts["order"]["refunded"]) == ("requires_approval", 100)
    assert "previously_held" in second.codes


@pytest.mark.parametrize(("order", "status"), [(7, "approved"), (8, "requires_approval")])
def test_an_editors_vote_counts_only_on_the_facts_that_they_saw(order, status):
    world = orders()
    world.source["/orders/8"] = world.source["/orders/7"]
    card = refund(world, 50, editable=True).look_up()
    world.wait("11m")
    assert card.approve("ada", args={"order": order, "amount": 40}).look_up().status == status


def test_a_standing_approval_covers_only_the_facts_that_its_author_saw():
    world = orders(tools=MILD, rules=[asks(standing_for="1h")])
    refund(world, 50).look_up().approve("ada", standing={"for": "1h", "uses": 5})
    covered = refund(world, 50).look_up()
    assert covered.status == "approved"
    change(world, refunded=5)
    with refused("approval_evidence_mismatch"):
        covered.preflight()
    assert {covered.status, refund(world, 50).look_up().status} == {"requires_approval"}


def test_a_trial_waits_for_one_attempt_and_shows_what_the_facts_would_do():
    world = orders()
    world.put_on_trial("1d")
    for card in (refund(world, 480), refund(world, 50, 8)):
        assert card.status == "blocked"
        assert (card.look_up().status, card.state.would_be.status, plan_of(card)) == ("auto_candidate", "blocked", None)


@pytest.mark.parametrize("is_on_trial", [False, True])
def test_no_fact_is_in_the_state_a_message_or_an_event(is_on_trial):
    budget = {"name": "all", "sum": "facts.order.total", "by": "facts.order.customer.name", "max": 5, "per": "1d"}
    failing = ["int(facts.order.customer.name) > 1", "args[facts.order.customer.name]", "facts.order.total / 0 > 1"]
    failing += ["'a'.matches(facts.order.customer.name)", "timestamp(facts.order.customer.name).getHours() > 1"]
    world = orders(rules=[asks(f"r{n}", when=when) for n, when in enumerate(failing)], budgets=[budget])
    world.put_on_trial("1d" if is_on_trial else None)
    change(world, total=987654321, customer={"name": "Zyx("})
    card = refund(world, 50).look_up()
    told = card.state_text + card.message + repr([each.data for each in card.events])
    assert "over_budget" in told
    assert "condition_error" in told
    assert "Zyx" not in told
    assert "987654321" not in told
