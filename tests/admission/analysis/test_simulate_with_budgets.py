"""The matrix's tests with hours and sums, and the sums that a backtest keeps."""

import tracemalloc
from datetime import timedelta
from decimal import Decimal

import pytest

from admission.analysis import simulate
from admission.analysis.past_usage import BudgetUsage, RecentAdmissions
from admission.policy.charges import Charge
from admission.policy.matrix import Budget, Sample
from tests.admission.world import AUTO, asks, body, matrix


def sample(status, **fields):
    return Sample.parse({"name": "one", "card": body("edit", environment="lab"), "status": status} | fields)


def automatic_during(hours, timezone="UTC", closed=()):
    schedules = {"open": {"timezone": timezone, "hours": hours, "except": list(closed)}}
    return matrix(AUTO | {"during": "open"}, schedules=schedules)


@pytest.mark.parametrize("timezone", ["Pacific/Kiritimati", "UTC", "Pacific/Pago_Pago"])
@pytest.mark.parametrize("day", ["Mon", "Tue", "Wed", "Sun"])
def test_a_test_without_a_time_tries_a_week_that_has_no_excepted_date(day, timezone):
    closed = ["2029-12-31", "2030-01-01", "2030-01-02", "2030-01-09", "2030-01-13", "2030-01-22"]
    waits, runs = sample("requires_approval"), sample("auto_candidate")
    assert not simulate.tested(automatic_during(f"{day} 23:58-23:59", timezone, closed), waits).passes(waits)
    assert simulate.tested(automatic_during("00:00-24:00", timezone, closed), runs).passes(runs)


def test_a_test_with_a_time_can_pin_an_excepted_date():
    policy = automatic_during("00:00-24:00", closed=["2030-01-01"])
    assert simulate.tested(policy, sample("blocked", at="2030-01-01T23:59:59Z")).status == "requires_approval"
    assert simulate.tested(policy, sample("blocked", at="2030-01-02T00:00:00Z")).status == "auto_candidate"


def test_hours_that_repeat_are_routed_once(monkeypatch):
    policy, times = automatic_during([f"{hour}:00-{hour}:30" for hour in range(24)]), []
    policy = matrix(*(each.plain() for each in policy.rules), asks(), schedules=policy.plain()["schedules"])
    outcome = simulate.outcome
    monkeypatch.setattr(simulate, "outcome", lambda *args: times.append(args[3]) or outcome(*args))
    assert simulate.tested(policy, sample("requires_approval")).status == "requires_approval"
    assert len(times) == 2


@pytest.mark.parametrize(("of_rule", "of_budget"), [(3, 2), (2, 3)])
def test_a_group_that_a_rule_and_a_budget_ask_is_asked_for_the_larger_count(of_rule, of_budget):
    budget = {"name": "daily", "max": 5, "per": "1d", "reviewers": "dba", "count": of_budget}
    policy = matrix(asks("daily", reviewers="dba", count=of_rule), budgets=[budget])
    assert simulate.tested(policy, sample("requires_approval", spent={"daily": 4})).asks == {"dba": of_rule}
    assert simulate.tested(policy, sample("requires_approval", spent={"daily": 5})).asks == {"dba": 3}


def test_a_backtest_forgets_what_has_left_the_window():
    budget = Budget.parse({"name": "daily", "by": "args.customer", "max": 5, "per": "1d"})
    usage, recent, sizes = BudgetUsage(), RecentAdmissions(), []
    tracemalloc.start()
    for hour in range(1500):
        now, charges = simulate.FIXED_TIME + timedelta(hours=hour), [Charge(budget, Decimal(1), str(hour))]
        assert usage.spent(charges, now) == {"daily": 0}
        usage.spend(charges, now)
        recent.admit(str(hour), "card", now)
        if hour in (300, 1499):
            sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[1] - sizes[0] < 20_000
