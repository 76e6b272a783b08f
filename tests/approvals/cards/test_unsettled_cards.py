"""A card reads only the blocks that may block it, however many other cards are unsettled."""

import random

import pytest

from admission.base import patterns
from admission.routing import target_index
from approvals.models import ActionBlock
from tests.approvals.cards.test_age import steps_of
from tests.support.shop import codes, note


def unsettle(shop, orders):
    for order in orders:
        shop.bot.submit(note(order=order, prior_effect="unknown"))


def round_trip(shop, order):
    card_id = shop.waiting(note(order=order))
    shop.bot.preflight(card_id)
    shop.bot.report(card_id)


def on(*targets, **fields):
    return note(f"About {targets}", scope={"targets": list(targets)}, **fields)


def test_a_round_trip_reads_no_block_on_another_target(shop, monkeypatch):
    unsettle(shop, range(100, 104))
    read, stored = [], ActionBlock.stored.fget
    monkeypatch.setattr(ActionBlock, "stored", property(lambda block: read.append(block) or stored(block)))
    round_trip(shop, 1)
    assert len(read) == 0
    assert "effect_unknown" in codes(shop.bot.submit(note("Again", order=100)))
    assert len(read) == 1


@pytest.mark.sqlite
def test_ten_times_the_unsettled_cards_cost_no_more(shop):
    unsettle(shop, range(100, 102))
    round_trip(shop, 1)
    few = steps_of(lambda: round_trip(shop, 2))
    unsettle(shop, range(102, 120))
    # Counting the agent's open cards takes a step for each.
    for card in shop.bot.get("cards", open="true")["results"]:
        shop.bot.withdraw(card["id"])
    assert steps_of(lambda: round_trip(shop, 3)) <= 1.2 * few


@pytest.mark.parametrize(
    ("theirs", "ours", "blocked"),
    [
        (["orders/7"], ["orders/7/lines/2"], True),
        (["orders/7/lines/2"], ["orders/*"], True),
        (["orders/7"], ["orders/70"], False),
        ([f"orders/{each}" for each in range(1000)], ["orders/999/lines"], True),
        (["orders/999/lines"], [f"orders/{each}" for each in range(1000)], True),
        ([f"orders/{each}" for each in range(1000)], ["orders/1000"], False),
        (["orders/" + "a/" * 1500 + "b"], ["orders/" + "a/" * 1400], True),
        (["orders/" + "a/" * 1500 + "b"], ["orders/" + "a/" * 1500 + "c"], False),
    ],
)
def test_targets_block_when_they_overlap(shop, theirs, ours, blocked):
    shop.bot.submit(on(*theirs, prior_effect="unknown"))
    assert ("effect_unknown" in codes(shop.bot.submit(on(*ours)))) is blocked


def test_the_index_misses_no_overlap():
    dice, overlaps = random.Random(1), 0

    def targets():
        steps = ["a", "b", "ab", "", ".", "..", "*", "a*"]
        return ["/".join(dice.choices(steps, k=dice.randint(1, 5))) for _ in range(dice.randint(1, 3))]

    for _ in range(3000):
        ours, theirs = targets(), targets()
        found = not target_index.to_look_up("test", ours).isdisjoint(target_index.to_store("test", theirs))
        assert found == patterns.overlap(ours, theirs), (ours, theirs)
        assert target_index.to_look_up("production", ours).isdisjoint(target_index.to_store("test", theirs))
        overlaps += found
    assert 300 < overlaps < 2700
