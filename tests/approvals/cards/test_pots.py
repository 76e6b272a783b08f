"""A pot's running totals give what adding up its rows would, at a cost that does not grow with their number."""

import random
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from fractions import Fraction

import pytest
from django.db import connection
from django.utils import timezone

from admission.state import events
from admission.state.lookup import Pot, PotNeeds
from approvals.cards import pots
from approvals.db import rows
from approvals.models import Card, Spend
from tests.approvals.cards.test_age import steps_of
from tests.support.spends import fill

AMOUNTS = [Decimal(each) for each in ("0", "0.1", "0.2", "45", "19.99", "1e-40", "1e35")]
# The clock of another machine may be behind.
STEPS = [timedelta(), timedelta.resolution, timedelta(seconds=1), timedelta(hours=1), timedelta(seconds=-2)]


@pytest.fixture
def card(shop):
    return Card.objects.get(id=shop.waiting())


def added_up(spends, since):
    return sum(Fraction(each.amount) for each in spends if each.at >= since and not each.given_back)


@pytest.mark.parametrize("seed", range(3))
def test_the_sum_and_the_time_of_room_are_those_of_adding_up(card, seed):
    dice, now = random.Random(seed), datetime(2040, 1, 1, tzinfo=UTC)
    spent = {Pot(budget, key): [] for budget, key in [("a", ""), ("a", "x"), ("b", "")]}
    for _ in range(120):
        now += dice.choice(STEPS)
        pot, spends = dice.choice(list(spent.items()))
        since = dice.choice([now - timedelta(hours=dice.randrange(30)), *(each.at for each in spends[-9::4])])
        room = dice.choice([*AMOUNTS, Decimal("0.3"), Decimal(90)])

        reading = pots.read(PotNeeds(pot, since, room))

        assert Fraction(reading.use.used) == added_up(spends, since)
        ends = (each.at for each in spends if added_up(spends, each.at + timedelta.resolution) <= room)
        assert reading.use.last_in_the_way == (next(ends) if reading.use.used > room else None)

        spends += pots.new_rows(card, [events.Spend(pot, dice.choice(AMOUNTS))], {pot: reading}, now)
        rows.insert(spends[-1:])
        assert spends[-1].at >= now
        if dice.random() < 0.4:
            observed = dice.choice(spends)
            observed.given_back = not observed.given_back
            observed.save()


def test_many_pots_are_read_at_once_each_in_its_own_window(card):
    needs = [PotNeeds(Pot("a", str(count)), timezone.now() - timedelta(hours=count % 2 * 24)) for count in range(20)]
    for count in range(2, 20):
        fill("a", count, pots=[str(count)])

    readings = pots.read_all(needs)

    assert [readings[each.pot].use.used for each in needs] == [0, 0, *(count % 2 * count for count in range(2, 20))]
    assert [readings[each.pot].last_number for each in needs] == [0, 0, *range(2, 20)]


def pages_of(work):
    """Counts the pages that PostgreSQL reads of the table and its indexes."""

    def so_far():
        cursor.execute(
            "SELECT sum(pg_stat_get_xact_blocks_fetched(oid)) FROM pg_class WHERE relname = 'approvals_spend' "
            "OR oid IN (SELECT indexrelid FROM pg_index WHERE indrelid = 'approvals_spend'::regclass)"
        )
        return cursor.fetchone()[0]

    with connection.cursor() as cursor:
        before = so_far()
        work()
        return so_far() - before


@pytest.mark.parametrize("small_pots", [0, 3000])
def test_a_hundred_times_the_rows_cost_little_more(card, small_pots):
    """A kept plan serves pots of every size, and is made for the usual one."""
    on_postgres = connection.vendor == "postgresql"
    fill("small", 1, pots=map(str, range(small_pots)))
    for budget, count in {"young": 300, "old": 30_000}.items():
        fill(budget, count, hours=40, given_back_every=count // 3)
    if on_postgres:
        with connection.cursor() as cursor:
            cursor.execute("ANALYZE approvals_spend")
            cursor.execute("SET LOCAL plan_cache_mode = force_generic_plan")

    def cost(budget, room):
        needs = PotNeeds(Pot(budget, ""), timezone.now() - timedelta(days=1), room)
        assert pots.read(needs).use.used > 100
        return (pages_of if on_postgres else steps_of)(lambda: pots.read(needs))

    assert cost("old", None) <= cost("young", None) + 3 < 30
    # The search for the time of room takes a step more for twice the rows.
    assert cost("old", Decimal(50)) <= 2 * cost("young", Decimal(50)) < 200
    assert Spend.objects.filter(given_back=True).count() == 6
