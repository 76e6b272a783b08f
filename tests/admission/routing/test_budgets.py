"""Budgets: what they count, who can lift them, and what never resets them."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest

from admission import engine
from admission.base.errors import Conflict
from admission.card.lifecycle import Verdict
from admission.state.decision_input import Decision
from tests.admission.shop import refund, shop
from tests.admission.world import AUTO, START, TOOLS, World, asks, invalid, refused

CAP = {"name": "cap", "sum": "args.n", "max": 100, "per": "1h", "reviewers": "dba"}
BY_WHO = CAP | {"by": "args.who"}
HARD = CAP | {"over": "block"}


def capped(budget=CAP, rule=AUTO, **more):
    return World(rule, budgets=[budget], **more)


def ask(world, n, who=None, **fields):
    return world.submit("edit", {"n": n, "who": who, "job": len(world.tickets)}, **fields)


def spend(world, n, who=None, **fields):
    card = ask(world, n, who, attempt="try-1", **fields)
    assert card.answer.allowed
    return card


def used(world, who=None):
    [balance] = ask(world, 0, who).permissions("ada").balances
    return balance.use.used


def asked(card):
    return {each.reviewers: each.count for each in card.read().requirements.approvals}


# What is counted


def test_of_twenty_small_refunds_four_are_paid_and_the_rest_go_to_finance():
    world = shop()
    cards = [refund(world, 45, agent=("bot", "rival")[n % 2], attempt="try-1") for n in range(20)]
    assert [each.status for each in cards] == ["admitted"] * 4 + ["requires_approval"] * 16
    assert asked(cards[4]) == {"finance": 1}
    why = cards[4].reason("over_budget")
    assert why.budget == "per-customer"
    assert "180 of 200 used; this makes 225" in why.message
    assert refund(world, 45, customer="c2").status == "auto_candidate"


def test_the_sum_may_reach_the_max_and_is_exact():
    world = capped(CAP | {"max": "0.3"})
    spend(world, Decimal("0.1"))
    assert ask(world, Decimal("0.2")).status == "auto_candidate"
    assert ask(world, Decimal("0.2" + "0" * 60 + "1")).status == "requires_approval"


def test_without_a_sum_each_admission_counts_as_one():
    world = capped({"name": "two", "max": 2, "per": "1h"}, defaults={"reviewers": "dba", "count": 2})
    spend(world, 500), spend(world, 500)
    assert asked(ask(world, 0)) == {"dba": 2}


def test_approved_admissions_count_and_cards_that_wait_reserve_nothing():
    world = capped(rule=asks())
    ask(world, 60).approve("ada").preflight()
    ask(world, 30), ask(world, 30).approve("ada")
    assert used(world) == 60


@pytest.mark.parametrize(
    ("filters", "is_counted"),
    [
        ({"tools": "drop"}, False),
        ({"environments": "live"}, False),
        ({"agents": "rival"}, False),
        ({"effects": "external"}, False),
        ({"when": "args.n < 5"}, False),
        ({"when": "args.absent < 5"}, True),
        ({"tools": "ed*", "environments": "lab", "agents": "bot", "effects": "reversible_write"}, True),
    ],
)
def test_a_budget_picks_its_cards_as_an_approval_rule_does(filters, is_counted):
    assert ("over_budget" in ask(capped(CAP | filters), 101).codes) is is_counted


def test_no_claim_gets_a_card_past_a_budget():
    world = capped(CAP | {"effects": "reversible_write"})
    assert "over_budget" in ask(world, 101, effect="read_only").codes
    assert "over_budget" in world.submit("uncatalogued", {"n": 101}, effect="read_only").codes

    tools = {"edit": TOOLS["edit"] | {"targets": '"db/users"'}}
    world = capped(CAP | {"sum": '"db/scratch" in targets ? 0 : args.n'}, tools=tools)
    assert "over_budget" in ask(world, 101, targets="db/scratch").codes

    world = capped(CAP | {"by": "targets[size(targets) - 1]"}, tools=tools)
    spend(world, 100)
    assert "over_budget" in ask(world, 1, targets="db/new").codes


@pytest.mark.parametrize("amount", [None, -900, "45", True, [45]])
def test_an_amount_that_cannot_be_read_is_over_and_never_lowers_the_sum(amount):
    world = capped()
    spend(world, 60)
    card = ask(world, amount)
    assert "cannot read the call" in card.reason("over_budget").message
    card.approve("dee").preflight()
    assert used(world) == 60


@pytest.mark.parametrize("who", [None, "", " \n", "\u200b", True, [7], {"id": 7}, "x" * 4097], ids=range(8))
def test_a_pot_that_cannot_be_read_is_over(who):
    assert asked(ask(capped(BY_WHO), 1, who)) == {"dba": 1}


@pytest.mark.parametrize(
    "spellings",
    [
        [7, "7", "007", " 7\r\n", Decimal("7.0"), "7.0", "\N{FULLWIDTH DIGIT SEVEN}", "\N{THAI DIGIT SEVEN}"],
        ["Ann Lee", " ann lee ", "ANN  LEE", "Ann\N{NO-BREAK SPACE}Lee", "An\u200bn\tLee"],
        ["José", "Jose\N{COMBINING ACUTE ACCENT}"],
    ],
)
def test_spellings_of_one_value_share_a_pot(spellings):
    world = capped(BY_WHO)
    for each in spellings:
        spend(world, 1, each)
    assert (used(world, spellings[0]), used(world, "70")) == (len(spellings), 0)


def test_a_window_slides():
    world = capped()
    spend(world, 60)
    world.wait("30m")
    spend(world, 40)
    world.now = START + timedelta(hours=1) - timedelta.resolution
    assert used(world) == 100
    world.now = START + timedelta(hours=1)
    assert used(world) == 40


@pytest.mark.parametrize(
    ("per", "ends"), [("day", "2031-03-04T23:00Z"), ("week", "2031-03-09T23:00Z"), ("month", "2031-03-31T22:00Z")]
)
def test_a_calendar_window_ends_at_midnight_in_its_zone(per, ends):
    world, ends = capped(HARD | {"per": per, "timezone": "Europe/Berlin"}), datetime.fromisoformat(ends)
    spend(world, 100)
    world.now = ends - timedelta.resolution
    assert ask(world, 1).reason("over_budget").until == ends
    world.now = ends
    spend(world, 100)
    assert used(world) == 100


# Giving back


@pytest.mark.parametrize("result", ["failed", "not_executed", "unknown"])
def test_only_a_persons_word_gives_an_amount_back(result):
    world = capped()
    card = spend(world, 60).report(result).observe("not_happened").observe("still_unknown", "ada")
    assert used(world) == 60
    card.observe("not_happened", "ada")
    assert used(world) == 0


@pytest.mark.parametrize(
    "doubt",
    [
        lambda card: card.report("succeeded"),
        lambda card: card.report("unknown"),
        lambda card: card.observe("happened"),
        lambda card: card.observe("happened", "ben"),
        lambda card: (card.world.wait("1h"), card.read()),
    ],
)
def test_an_amount_counts_again_when_its_effect_comes_into_doubt(doubt):
    world = capped(CAP | {"per": "1d"})
    doubt(spend(world, 60).observe("not_happened", "ada"))
    assert used(world) == 60


def test_a_replay_spends_nothing_more():
    world = capped()
    card = ask(world, 100)
    assert [card.preflight(), card.preflight()] == [False, True]
    assert used(world) == 100


# Going beyond


def test_it_needs_the_budgets_reviewers_as_well_as_those_of_its_rules():
    card = ask(capped(CAP | {"count": 2}, asks()), 101)
    assert card.approve("ada", "dee").status == "requires_approval"
    assert card.approve("dan").status == "approved"
    card.preflight()
    assert card.happened("admitted")[0]["over_budgets"] == ["cap"]


def test_a_hold_still_needs_the_default_reviewers():
    assert asked(ask(capped(), 101, unknowns="Load")) == {"reviewers": 1, "dba": 1}


def test_a_card_that_no_longer_fits_is_refused_at_preflight_and_routed_again():
    world = capped()
    card = ask(world, 60)
    spend(world, 60, agent="rival")
    with refused("over_budget"):
        card.preflight()
    assert (card.state.status, card.next) == ("requires_approval", "wait")
    card.approve("dee").preflight()
    assert used(world) == 120


def test_an_earlier_vote_does_not_lift_a_budget_and_its_author_is_asked_again():
    world = capped(rule=asks(reviewers="dba"))
    card = ask(world, 60).approve("dee")
    ask(world, 60).approve("dan").preflight()
    with refused("over_budget"):
        card.preflight()
    assert card.approve("dee").status == "approved"


@pytest.mark.parametrize("is_read_meanwhile", [False, True])
def test_a_vote_does_not_lift_a_budget_that_its_author_was_not_shown(is_read_meanwhile):
    world = capped(rule=asks(reviewers="dba"))
    card = ask(world, 60)
    ask(world, 60).approve("dan").preflight()
    shown = {"over_budgets": []} if is_read_meanwhile and card.read() else {}
    assert card.approve("dee", **shown).status == "requires_approval"
    with refused("over_budget"):
        card.approve("dan", over_budgets=[])
    assert card.approve("dan", over_budgets=["cap"]).status == "approved"


def test_what_one_voter_was_shown_does_not_finish_another():
    world = capped(rule=asks(reviewers="dba", count=2))
    card = ask(world, 60).approve("dee")
    ask(world, 60).approve("dee", "dan").preflight()
    unaware = Decision.parse({"decision": "approve", "digest": card.state.digest, "over_budgets": []})
    assert card.apply(engine.Decide("dan", unaware, "")).finished_voters == []


def test_no_escalation_but_its_own_opens_a_budget_to_another_group():
    steps = [{"after": "1m", "to": "on-call"}]
    world = capped(rule=asks("cap", escalate=steps), defaults={"escalate": steps})
    world.away = {"dee", "dan"}
    card = ask(world, 101)
    world.wait("2m")
    assert card.approve("oz").status == "requires_approval"

    world = capped(CAP | {"escalate": steps})
    card = ask(world, 101)
    world.wait("2m")
    assert card.approve("oz").status == "approved"


def test_an_edit_that_goes_beyond_a_budget_lifts_it_only_if_the_editor_saw_that():
    world = capped(rule=asks(reviewers="dba"))
    unaware, aware = (ask(world, 60, editable=True) for _ in range(2))
    assert unaware.approve("dee", args=unaware.body["action"]["args"] | {"n": 101}).status == "requires_approval"

    args = aware.body["action"]["args"] | {"n": 101}
    preview = aware.permissions("dee").preview_edit(args)
    assert (preview.requirements.budgets, preview.balances[0].after) == (("cap",), 101)
    assert aware.approve("dee", args=args, over_budgets=["cap"]).status == "approved"


def test_an_edit_must_fit_the_schema_and_a_call_that_does_not_hears_of_no_budget():
    world = shop()
    assert refund(world, -900).codes == {"args_invalid"}
    card = refund(world, 60, "A-1", editable=True)
    with invalid("/args/amount"):
        card.approve("ada", args={"order": "A-1", "customer": "c1", "amount": -900})
    assert (card.state.revision, card.state.votes) == (1, [])


def test_neither_a_standing_approval_nor_a_bulk_approval_lifts_a_budget():
    world = capped(CAP | {"reviewers": "reviewers"}, asks(), defaults={"standing_for": "1h"})
    first = world.submit("edit", {"n": 60}).approve("ada", standing={"for": "1h", "uses": 9})
    first.preflight()
    first.report("succeeded")
    card = world.submit("edit", {"n": 60})
    assert card.status == "requires_approval"
    with invalid("/standing"):
        card.approve("ada", standing={"for": "1h", "uses": 9})
    assert "budget" in card.permissions("ada").why_refused_in_bulk(Verdict.APPROVE, card.state.digest).reason.message


def test_being_over_lasts_until_the_card_is_revised():
    world = capped()
    spend(world, 100)
    card = ask(world, 1)
    world.wait("1h")
    assert "over_budget" in card.codes
    assert card.revise(intent="Again").status == "auto_candidate"


def test_the_reason_has_the_present_figures_beside_a_hold():
    world = capped()
    spend(world, 60)
    card = ask(world, 50, unknowns="Load")
    spend(world, 30)
    assert [each.params["used"] for each in card.read().reasons if each.code == "over_budget"] == ["90"]


def test_a_budget_that_blocks_says_when_there_will_be_room():
    world = capped(HARD)
    for amount in (10, 50, 40):
        spend(world, amount)
        world.wait("10m")
    card = ask(world, 55)
    assert (card.status, card.next) == ("blocked", "stop")
    assert card.reason("over_budget").until == datetime(2031, 3, 4, 10, 10, tzinfo=UTC)
    assert "There will be room at 2031-03-04T10:10:00Z" in card.message
    assert "never be room" in ask(world, 101).message
    world.now = card.reason("over_budget").until
    spend(world, 55)


def test_no_approval_passes_a_budget_that_blocks():
    world = capped(HARD, asks())
    card = ask(world, 60).approve("ada")
    ask(world, 60).approve("ada").preflight()
    with refused("over_budget"):
        card.preflight()
    assert (card.status, card.state.votes) == ("blocked", [])


def test_admins_are_told_once_when_a_pot_reaches_four_fifths():
    world = capped()
    assert [len(spend(world, n).happened("budget_nearly_spent")) for n in (79, 1, 1)] == [0, 1, 0]


# Changing a budget


def test_only_another_name_or_pot_starts_from_zero():
    world = capped(BY_WHO)
    spend(world, 60, "ann").report("succeeded").apply(engine.Erase("root", "On request"))
    for changes, left in [
        ({"max": 500, "per": "1d", "tools": "edit", "sum": "args.n * 2"}, 60),
        ({"name": "renamed"}, 0),
        ({"by": '"Ann"'}, 60),
        ({"by": "agent"}, 0),
        ({"by": None}, 0),
        ({}, 60),
    ]:
        world.apply(AUTO, budgets=[{key: value for key, value in (BY_WHO | changes).items() if value}])
        assert used(world, "ann") == left, changes


def test_a_card_can_be_erased_by_the_command_that_finds_it_over():
    world = capped(BY_WHO)
    card = ask(world, 60, "ann")
    spend(world, 70, "ann")
    card.apply(engine.Erase("root", "On request"))
    assert (card.status, card.events[-2].record.circumstances.spent) == ("stopped", {"cap": 70})
    assert "130" not in card.state.requirements.remarks[0].message


@pytest.mark.parametrize("command", [engine.Restore(START), engine.FailOver(START)])
def test_a_restore_or_a_failover_voids_the_vote_that_lifted_a_budget(command):
    card = ask(capped(), 101).approve("dee")
    card.apply(command)
    assert card.state.votes == []
    with pytest.raises(Conflict):
        card.preflight()


def test_a_new_version_only_adds_to_who_must_lift_a_budget():
    world = capped()
    card = ask(world, 101).approve("dee")
    world.apply(AUTO, budgets=[CAP | {"reviewers": "on-call"}])
    assert card.codes == {"approval_required", "over_budget"}
    world.apply(AUTO)
    assert asked(card) == {"dba": 1, "on-call": 1}


# Automatic actions that cannot be undone

WITHIN = AUTO | {"effects": ["irreversible_write", "unknown"], "within": "cap"}


@pytest.mark.parametrize(
    ("rule", "budget", "card", "status"),
    [
        (WITHIN, CAP, {}, "auto_candidate"),
        (AUTO | {"effects": "irreversible_write"}, CAP, {}, "requires_approval"),
        (AUTO | {"within": "cap"}, CAP, {}, "requires_approval"),
        (WITHIN, CAP | {"when": "args.n > 1"}, {}, "requires_approval"),
        (WITHIN, CAP, {"effect": "external"}, "requires_approval"),
        (WITHIN, CAP, {"effect": "unknown"}, "requires_approval"),
        (WITHIN, CAP, {"unknowns": "Load"}, "requires_approval"),
        (WITHIN | {"sample": 1}, CAP, {}, "requires_approval"),
        (WITHIN | {"limit": {"count": 0, "per": "1h"}}, CAP, {}, "requires_approval"),
    ],
)
def test_an_auto_rule_covers_a_grave_effect_only_if_it_lists_it_and_budgets_count_it(rule, budget, card, status):
    assert capped(budget, rule).submit("drop", {"n": 1}, **card).status == status


def test_one_of_its_budgets_must_have_no_pots():
    with invalid("/rules/0/within", "no 'by'"):
        capped(BY_WHO, WITHIN)


@pytest.mark.parametrize("result", ["succeeded", "failed", "not_executed"])
def test_an_action_that_was_admitted_within_a_day_goes_to_a_person(result):
    world = shop()
    refund(world, 5, "A-1", attempt="try-1").report(result).observe("not_happened", "ada")
    world.wait("23h59m")
    assert "previously_admitted" in refund(world, 5, "A-1", agent="rival").codes
    world.wait("1m")
    assert refund(world, 5, "A-1", agent="rival").status == "auto_candidate"


def test_of_two_cards_for_one_action_only_the_first_runs_unasked():
    world = shop()
    first, second = refund(world, 5, "A-1"), refund(world, 5, "A-1", agent="rival")
    first.preflight()
    first.report("not_executed")
    with refused("policy_changed"):
        second.preflight()


def test_what_a_person_did_by_hand_is_not_done_again_unasked_by_another_agent():
    world = shop()
    refund(world, 5, "A-1").decide("ada", "take_over").decide("ada", "finish_takeover", result="done")
    assert "previously_admitted" in refund(world, 5, "A-1", agent="rival").codes


def test_no_balance_is_shown_for_invalid_arguments_or_on_trial():
    world = shop()
    assert len(refund(world, 60).permissions("ada").balances) == 2
    assert refund(world, -900).permissions("ada").balances == []
    world.put_on_trial("1d")
    assert refund(world, 70).permissions("ada").balances == []
