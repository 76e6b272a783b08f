import pytest

from tests.admission.world import AUTO, TOOLS, World


def test_an_observation_routes_its_own_card_at_once_and_to_a_person():
    card = World(AUTO).submit(prior_effect="unknown")
    assert (card.status, card.next) == ("blocked", "observe")
    assert card.observe("not_happened", evidence=None).state.status == "requires_approval"
    assert card.revise(intent="Said again").status == "requires_approval"


def test_a_contradiction_blocks_an_approved_card_at_once():
    card = World().submit(prior_effect="unknown").observe("not_happened").approve("ada")
    assert card.observe("happened").state.status == "blocked"
    assert card.observe("not_happened", "ada").state.status == "requires_approval"


@pytest.mark.parametrize(
    "escape",
    [
        lambda card: card.revise(prior_effect="none"),
        lambda card: card.revise(prior_effect="none", action={"tool": "read"}, scope={"targets": "elsewhere"}),
        lambda card: card.withdraw(),
        lambda card: card.world.wait("9d"),
    ],
)
def test_an_unknown_effect_survives_revision_withdrawal_and_expiry(escape):
    world = World(AUTO)
    card = world.submit(targets="db", prior_effect="unknown")
    escape(card)
    assert card.read().unsettled
    assert world.submit("drop", targets="db/a", agent="rival").status == "blocked"


def test_a_reading_card_is_not_unsettled_until_the_matrix_makes_it_writing():
    world = World(AUTO)
    card = world.submit("read", prior_effect="unknown")
    assert card.status == "auto_candidate"
    world.apply(AUTO, tools=TOOLS | {"read": {"effect": "reversible_write"}})
    assert (card.status, card.next) == ("blocked", "observe")


def test_what_was_found_of_an_earlier_attempt_does_not_contradict_this_one():
    card = World().submit(prior_effect="unknown").observe("not_happened").approve("ada")
    card.preflight()
    assert not card.report("succeeded").state.unsettled
