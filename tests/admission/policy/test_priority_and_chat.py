import pytest

from tests.admission.world import AUTO, World, asks


@pytest.mark.parametrize(
    ("rules", "defaults", "urgent", "chat"),
    [
        ([asks()], {}, False, False),
        ([asks(priority=" Urgent", chat=True)], {}, True, True),
        ([asks(priority="urgent", chat=True), asks("too")], {}, True, False),
        ([asks()], {"priority": "urgent", "chat": True}, True, True),
        ([asks(priority="normal", chat=False)], {"priority": "urgent", "chat": True}, False, False),
        ([AUTO], {"priority": "urgent", "chat": True}, False, False),
    ],
)
def test_one_rule_makes_a_card_urgent_and_all_must_allow_chat(rules, defaults, urgent, chat):
    required = World(*rules, defaults=defaults).submit().read().requirements
    assert (required.urgent, required.chat) == (urgent, chat)


@pytest.mark.parametrize("order", [1, -1])
def test_a_later_version_takes_no_urgency_away_and_opens_no_card_to_chat(order):
    earlier, later = [asks(priority="urgent", chat=True), asks()][::order]
    world = World(earlier)
    ticket = world.submit()
    world.apply(later)
    assert (ticket.read().requirements.urgent, ticket.read().requirements.chat) == (True, False)


def test_a_card_beyond_a_budget_is_not_for_chat():
    world = World(asks(), defaults={"chat": True}, budgets=[{"name": "none", "max": 0, "per": "1d"}])
    required = world.submit().read().requirements
    assert (required.budgets, required.chat) == (("none",), False)
