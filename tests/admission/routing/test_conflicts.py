import pytest

from tests.admission.world import AUTO, OPEN_CONTRACT, TOOLS, World, refused


@pytest.mark.parametrize(
    ("tool", "fields", "blocked"),
    [
        ("edit", {}, True),
        ("edit", {"agent": "rival"}, False),
        ("edit", {"execution": {"cwd": "/other"}}, False),
        ("edit", {"agent": "rival", "effect": "external"}, True),
        ("drop", {"agent": "rival", "execution": {"cwd": "/other"}}, True),
        ("drop", {"args": {"n": 2}, "targets": "db"}, False),
        ("drop", {"agent": "roamer", "environment": "live"}, False),
        ("read", {}, False),
    ],
)
def test_a_flight_blocks_only_its_repeats(tool, fields, blocked):
    world = World(AUTO)
    world.admitted(tool, targets="db")
    assert ("in_flight" in world.submit(tool, **fields).codes) is blocked


def test_a_card_behind_a_flight_is_automatic_again_after_the_report():
    world = World(AUTO)
    first, second = world.admitted(), world.submit()
    assert (second.status, second.next) == ("blocked", "wait")
    first.report("succeeded")
    assert second.status == "auto_candidate"


def test_of_two_approved_repeats_one_runs_and_the_other_loses_its_votes():
    world = World()
    first, second = world.approved("drop"), world.approved("drop")
    first.preflight()
    with refused("in_flight"):
        second.preflight()
    first.report("succeeded")
    assert second.status == "requires_approval"


@pytest.mark.parametrize(
    ("fields", "step"),
    [
        ({}, "observe"),
        ({"args": {"n": 2}, "targets": "db/a/row"}, "observe"),
        ({"agent": "rival", "targets": "db/*"}, "wait"),
        ({"args": {"n": 2}, "targets": "db/ab"}, "preflight"),
        ({"tool": "read", "targets": "db/a"}, "preflight"),
        ({"agent": "roamer", "environment": "live", "targets": "db/a"}, "preflight"),
    ],
)
def test_an_unreported_action_blocks_its_neighbours_before_any_sweep(fields, step):
    world = World(AUTO)
    world.admitted(targets="db/a")
    world.wait("1h")
    card = world.submit(**fields)
    assert (card.next, "effect_unknown" in card.codes) == (step, step != "preflight")


@pytest.mark.parametrize("code", ["effect_unknown", "taken_over"])
def test_a_card_that_was_blocked_goes_to_a_person(code):
    world = World(AUTO)
    first, second = world.submit(targets="db"), world.submit(targets="db/a", agent="rival")
    if code == "taken_over":
        first.decide("ada", "take_over")
    else:
        first.preflight()
        first.report("unknown")
    with refused(code):
        second.preflight()
    if code == "taken_over":
        first.decide("ada", "finish_takeover", result="done")
    else:
        first.observe("not_happened")
    assert second.status == "requires_approval"


def test_a_card_outside_its_contract_blocks_no_other():
    world = World(AUTO, contract=OPEN_CONTRACT | {"targets": "db/*"})
    world.submit(targets="*", prior_effect="unknown").decide("ada", "take_over")
    assert world.submit(targets="db/a", agent="rival").status == "auto_candidate"


def test_targets_that_only_the_new_matrix_names_are_checked_at_preflight():
    world = World(AUTO)
    card = world.submit(args={"path": "db/a"})
    world.submit("drop", targets="db", agent="rival", prior_effect="unknown")
    world.apply(AUTO, tools=TOOLS | {"edit": {"effect": "reversible_write", "targets": "args.path"}})
    with refused("effect_unknown"):
        card.preflight()


def test_a_card_on_trial_that_waited_for_a_takeover_goes_to_a_person():
    world = World(AUTO)
    world.put_on_trial("1d")
    taken = world.submit(agent="rival", targets="db/a").decide("ada", "take_over")
    card = world.submit(targets="db/a")
    assert (card.status, card.next, card.state.on_trial) == ("blocked", "wait", True)
    taken.decide("ada", "finish_takeover", result="done")
    assert (card.codes, card.state.on_trial) == ({"approval_required", "previously_held"}, False)
