import io
import random
from collections import Counter, deque

import pytest
from django.core.management import call_command
from django.utils import timezone

from admission.analysis import backtest, replay
from admission.analysis.backtest import BacktestResult
from approvals.core import pauses, policy
from approvals.matrices import backtests, checks, past_routings
from approvals.models import Backtest, Card, Event, Routing
from tests.support.shop import MATRIX, charges, note, refund

NOTES_ASK = MATRIX.replace("[read_only, reversible_write], route: auto", "[read_only], route: auto")


@pytest.fixture
def admin(site):
    return site.add_user("root", admin=True)


def finished(source, admin):
    row = backtests.start(source, admin)
    backtests.run(row.id)
    return Backtest.objects.get(id=row.id)


def live_a_while(shop, clock, dice):
    def body():
        extras = [{}, {}, {}, {"unknowns": "Why"}, {"evidence": None}, {"evidence": [charges(max_age="10m")]}]
        extras += [{"prior_effect": "unknown"}] * (dice.random() < 0.4)
        order, fields = dice.randrange(12), dice.choice(extras)
        return (
            note(order=order, **fields)
            if dice.random() < 0.6
            else refund(dice.choice([9, 900, 90000]), order, **fields)
        )

    def tell(caller, path, content):
        assert caller.http.post(f"/api/v1/cards/{state['id']}/{path}", json=content).status_code < 500

    for step in range(60):
        state = shop.bot.submit(body())
        verdict = {"digest": state["digest"], "reason": "Because"}
        if state["next"] == "revise":
            shop.bot.revise(state["id"], body())
        elif state["next"] == "preflight" and dice.random() < 0.7:
            shop.bot.preflight(state["id"])
            tell(shop.bot, "outcome", {"attempt": "1", "result": dice.choice(["failed", "succeeded", "unknown", "?"])})
        elif state["unsettled"]:
            tell(shop.ada, "observations", {"effect": "not_happened", "summary": "Looked"})
        else:
            tell(shop.ada, "decisions", verdict | {"decision": dice.choice(["reject", "stop", "take_over"])})
        if step % 20 in (5, 7):
            pauses.pause(None, "Drill") if step % 20 == 5 else pauses.resume(None)
        clock.advance(dice.choice(["1s", "20m"]))


def test_a_backtest_of_the_unchanged_matrix_changes_no_cards_route(shop, clock, admin):
    shop.site.apply_matrix(source := MATRIX.replace("route: auto", "route: auto, limit: {count: 2, per: 1h}"))
    live_a_while(shop, clock, random.Random(1))
    tally = finished(source, admin).tally
    assert (tally.cards, tally.changes, tally.drift) == (60, [], [])
    routes = Counter(each.status for each in past_routings.routings(None, timezone.now()))
    assert min(routes[status] for status in ("auto_candidate", "requires_approval", "blocked")) >= 3


def test_rejected_cards_that_would_run_unasked_come_first_and_nothing_changes(shop, admin):
    shop.site.apply_matrix(NOTES_ASK)
    shop.approved(note(order=1))
    shop.bot.revise(shop.waiting(note(order=2, evidence=None)), note(order=2))
    shop.ada.decide(rejected := shop.waiting(note(order=3)), "reject", reason="No")
    shop.waiting(refund(90000, order=4))
    shop.waiting(refund(order=5))
    before = list(Card.objects.values()), Event.objects.count(), Routing.objects.count()

    tally = finished(MATRIX.replace("50000", "500000"), admin).tally
    assert [(each.before, each.after, each.was_rejected, each.count) for each in tally.changes] == [
        ("requires_approval", "auto_candidate", True, 1),
        ("requires_approval", "auto_candidate", False, 2),
        ("blocked", "requires_approval", False, 1),
    ]
    assert tally.changes[0].examples[0].card == rejected
    assert (tally.cards, tally.prompts_saved, tally.prompts_added, tally.rejected_now_automatic) == (5, 3, 1, 1)
    assert (list(Card.objects.values()), Event.objects.count(), Routing.objects.count()) == before


def test_cards_of_older_versions_are_compared_with_the_version_in_force(shop, admin):
    shop.waiting(note(intent="Long " * 5000))
    shop.site.apply_matrix(NOTES_ASK)
    assert finished(NOTES_ASK, admin).tally.changes == []
    tally = finished(MATRIX, admin).tally
    # It was automatic when it came, so there was no prompt to save.
    assert (tally.changed, tally.prompts_saved, tally.drift) == (1, 0, [])


def test_a_new_or_raised_limit_runs_out_as_it_would_have(shop, admin, clock):
    def limited(count):
        return MATRIX.replace("route: auto", f"route: auto, limit: {{count: {count}, per: 1h}}")

    def run_five():
        for order in range(5):
            card_id = shop.waiting(note(order=order))
            if shop.status(card_id) == "requires_approval":
                shop.approve(card_id)
            shop.bot.preflight(card_id)
            shop.bot.report(card_id, "succeeded")
        clock.advance("2h")

    run_five()
    assert finished(limited(2), admin).tally.prompts_added == 3
    shop.site.apply_matrix(limited(2))
    run_five()
    tally = finished(limited(3), admin).tally
    assert (tally.changed, tally.prompts_saved, tally.drift) == (2, 1, [])


def test_another_worker_goes_on_where_a_dead_one_stopped(shop, admin, clock, monkeypatch):
    for order in range(5):
        shop.waiting(note(order=order))
    monkeypatch.setattr(past_routings, "BATCH", 2)
    row, add, calls = backtests.start(NOTES_ASK, admin), replay.Replay.add, []

    def dies_on_the_third(*args):
        calls.append(args)
        if len(calls) == 3:
            raise SystemExit
        return add(*args)

    monkeypatch.setattr(replay.Replay, "add", dies_on_the_third)
    assert backtests.lease_unattended() == [row.id]
    with pytest.raises(SystemExit):
        backtests.run(row.id)
    assert (Backtest.objects.get().tally.cards, backtests.lease_unattended()) == (2, [])

    clock.advance(backtests.LEASE)
    assert backtests.lease_unattended() == [row.id]
    backtests.run(row.id)
    row = Backtest.objects.get()
    assert (row.tally.cards, row.tally.prompts_added, row.failed, bool(row.finished_at)) == (5, 5, False, True)


def test_examples_are_the_latest_few(shop, monkeypatch):
    monkeypatch.setattr(backtest, "MOST_EXAMPLES", 2)
    card_ids, tally = [shop.waiting(note(order=order)) for order in range(5)], BacktestResult()
    deque(backtests.replay(checks.read_matrix(NOTES_ASK), policy.version_in_force(), tally, timezone.now()))
    assert [each.card for each in tally.changes[0].examples] == card_ids[:2:-1]


def test_the_command_prints_the_same(shop, tmp_path):
    card_id, out = shop.waiting(note()), io.StringIO()
    (tmp_path / "matrix.yaml").write_text(NOTES_ASK)
    call_command("matrix", "backtest", str(tmp_path / "matrix.yaml"), stdout=out)
    assert all(
        part in out.getvalue() for part in ("Prompts added: 1", "1 from auto_candidate to requires_approval", card_id)
    )
    assert policy.in_force().version == 2
