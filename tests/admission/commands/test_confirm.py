"""What the server finds when it reads an action's lookups again."""

from datetime import timedelta

import pytest

from admission import engine
from tests.admission.orders import apply_policy, keep_reading, orders, refund, tools
from tests.admission.world import OPEN_CONTRACT, refused

BRIEFLY = tools(confirm_within="3s")


def admitted(world=None, amount=100):
    card = refund(world or orders(tools=BRIEFLY), amount).look_up().approve("ada")
    card.preflight()
    return card


def pay(card):
    card.world.source["/orders/7"]["refunded"] += card.body["action"]["args"]["amount"]
    return card


def standing(card):
    unknown = card.read().unknown_effect
    return card.state.confirmation, unknown and ("contested" if unknown.contested else "unsettled")


@pytest.mark.parametrize(
    ("result", "if_paid", "if_not"),
    [
        ("succeeded", None, "contested"),
        ("failed", None, None),
        ("not_executed", "contested", None),
        ("unknown", None, "unsettled"),
    ],
)
def test_each_report_against_what_the_source_shows(result, if_paid, if_not):
    paid = pay(admitted()).report(result).look_up()
    assert (standing(paid), paid.happened("observed")) == (("confirmed", if_paid), [{"effect": "happened"}])
    assert [each.actor for each in paid.events if each.type == "observed"] == ["system"]
    assert paid.facts["order"]["refunded"] == 0, "it keeps the facts that it was admitted on"
    unpaid = keep_reading(admitted().report(result), 3)
    assert (standing(unpaid), unpaid.happened("observed")) == (("not_seen", if_not), [])
    assert unpaid.apply(engine.Tick()).read_due_at is None


def test_a_source_may_lag_and_one_that_is_down_shows_nothing():
    lagging = keep_reading(admitted().report("succeeded"), 2)
    assert standing(keep_reading(pay(lagging), 1)) == ("confirmed", None)
    card = admitted()
    card.world.source = {}
    assert standing(keep_reading(card.report("succeeded"), 3)) == ("unchecked", None)


@pytest.mark.parametrize(("late", "then"), [("succeeded", None), ("unknown", None), ("not_executed", "contested")])
def test_a_lost_reply_is_settled_with_nobody_asked(late, then):
    card = pay(admitted())
    card.world.wait("1h")
    assert standing(card.look_up()) == ("confirmed", None)
    assert standing(card.report(late)) == ("confirmed", then)


def test_what_was_read_before_a_late_report_is_not_held_against_it():
    card = admitted()
    card.world.wait("1h")
    assert standing(keep_reading(card, 3)) == ("not_seen", "unsettled")
    card.world.source = {}
    assert standing(keep_reading(card.report("succeeded"), 3)) == ("unchecked", None)


@pytest.mark.parametrize(("person", "then"), [(None, "contested"), ("ada", None)])
@pytest.mark.parametrize("seconds", [1, 3])
def test_only_a_persons_observation_stands_against_the_source(person, seconds, then):
    card = keep_reading(admitted().report("unknown"), seconds).observe("happened", person)
    assert standing(keep_reading(card, 3)) == ("not_seen", then)


def test_what_a_person_gave_back_counts_again_once_it_is_confirmed():
    card = admitted().report("unknown").observe("not_happened", "ada")
    assert card.state.given_back
    assert (standing(pay(card).look_up()), card.state.given_back) == (("confirmed", "contested"), False)


def test_it_is_the_observation_that_verify_needs():
    card = pay(admitted(orders(contract=OPEN_CONTRACT | {"verify": True}))).report("succeeded")
    with refused("observation_needed"):
        card.decide("ada", "accept")
    assert card.look_up().decide("ada", "accept").state.acceptance == "accepted"


def test_another_cards_change_confirms_nothing():
    first = admitted(amount=50).report("not_executed")
    pay(admitted(first.world, 60))
    assert standing(first.look_up()) == ("unchecked", None)


def test_nothing_is_confirmed_after_a_restore_which_may_have_lost_other_cards():
    card = pay(admitted())
    card.apply(engine.Restore(card.world.now))
    assert standing(card.report("unknown").look_up()) == (None, "unsettled")


def test_the_readings_end_with_an_erasure_the_lookups_or_their_time():
    erased, changed, unread = (admitted().report("succeeded") for _ in range(3))
    erased.apply(engine.Erase(None, "Asked for"))
    apply_policy(changed.world, tools={"orders.refund": {"effect": "irreversible_write"}}, rules=[])
    unread.world.wait("1m")
    for card in (erased, changed, unread):
        assert (standing(card), card.blocks) == (("unchecked", None), [])


def test_the_readings_follow_a_clock_that_was_set_back():
    card = pay(admitted()).report("unknown")
    card.world.now -= timedelta(hours=1)
    card.apply(engine.ShiftClock(timedelta(hours=1)))
    assert standing(card.look_up()) == ("confirmed", None)
