import pytest

from tests.admission.world import AUTO, World, refused


@pytest.mark.parametrize(
    ("fields", "hold"),
    [
        ({"tool": "drop"}, "effect_needs_person"),
        ({"tool": "uncatalogued", "effect": "read_only"}, "effect_needs_person"),
        ({"effect": "sensitive_write"}, "effect_needs_person"),
        ({"unknowns": "Who else uses it"}, "has_unknowns"),
        ({"execution": {"sandbox": "read_only", "enforcement": "partial"}}, "weak_isolation"),
        ({"execution": {"mode": "terminal"}}, "weak_isolation"),
    ],
)
def test_a_hold_sends_the_card_to_the_defaults(fields, hold):
    card = World(AUTO).submit(**fields)
    assert (card.status, card.codes, card.rules) == ("requires_approval", {hold, "approval_required"}, {"defaults"})


@pytest.mark.parametrize(
    ("decision", "fields", "hold"),
    [
        ("reject", {}, "previously_rejected"),
        ("stop", {}, "previously_rejected"),
        ("request_evidence", {"items": "Logs"}, "previously_held"),
        ("take_over", {}, "previously_held"),
    ],
)
def test_a_persons_objection_is_remembered_for_a_day(decision, fields, hold):
    world = World(AUTO)
    first = world.submit("read", unknowns="x").decide("ada", decision, **fields)
    again = world.submit("read")
    assert (again.status, again.reason(hold).card) == ("requires_approval", first.id)
    assert "ada" in again.message
    assert world.submit("read", agent="rival").status == world.submit("read", {"n": 2}).status == "auto_candidate"
    world.wait("25h")
    assert world.submit("read").status == "auto_candidate"


def test_revising_does_not_shed_a_rejection():
    card = World(AUTO).submit(unknowns="x").decide("ada", "reject", reason="Not today").revise(unknowns=None)
    assert card.status == "requires_approval"
    assert "Not today" in card.reason("previously_rejected").message


def test_an_unsettled_action_is_held_even_where_it_is_not_blocked():
    world = World(AUTO)
    world.admitted(execution={"cwd": "/a"}).report("unknown")
    assert world.submit(execution={"cwd": "/b"}).codes == {"previously_held", "approval_required"}


@pytest.mark.parametrize(
    ("tool", "threshold", "results", "held"),
    [
        ("edit", None, ["failed"] * 3, True),
        ("edit", None, ["failed", "failed", "succeeded", "failed"], False),
        ("edit", 1, ["failed"], True),
        ("edit", 0, ["failed"] * 4, False),
        ("read", 1, ["failed"], False),
    ],
)
def test_failures_in_a_row(tool, threshold, results, held):
    world = World(AUTO | {"failure_threshold": threshold})
    for result in results:
        world.admitted(tool).report(result)
    assert ("repeated_failures" in world.submit(tool).codes) is held


def test_a_limit_counts_admissions_so_cards_cannot_be_stockpiled():
    world = World(AUTO | {"limit": {"count": 1, "per": "10m"}})
    first, second = world.submit("read"), world.submit("read")
    first.preflight()
    with refused("policy_changed"):
        second.preflight()
    assert second.reason("limit_reached").rule == "easy"
    world.wait("11m")
    assert (second.status, world.submit("read").status) == ("requires_approval", "auto_candidate")


@pytest.mark.parametrize(("tool", "warned"), [("drop", True), ("edit", False)])
def test_a_grave_action_that_just_succeeded_carries_a_warning(tool, warned):
    world = World()
    world.admitted(tool).report("succeeded")
    assert ("repeated" in world.submit(tool, agent="rival").codes) is warned
