import pytest

from tests.admission.world import AUTO, OPEN_CONTRACT, TOOLS, World, asks, refused

NARROW = {
    "effects": ["read_only", "reversible_write"],
    "targets": "db/*",
    "credential_scopes": "db:*",
    "read_paths": "/srv/*",
    "write_paths": "/srv/out/*",
    "hosts": "db.example",
    "modes": "argv",
    "sandbox": "workspace_write",
    "require": [],
}
PROCESS = {"mode": "argv", "cwd": "/srv", "sandbox": "workspace_write", "enforcement": "complete"}
BOUNDARY = "boundary_not_satisfied"


def test_a_card_inside_the_contract():
    access = {"credential_scopes": "db:w", "read_paths": "/srv/a", "write_paths": "/srv/out/a", "hosts": "DB.example"}
    card = World(AUTO, contract=NARROW).submit(targets="db/a", access=access, execution=PROCESS)
    assert card.status == "auto_candidate"


@pytest.mark.parametrize(
    ("fields", "code", "boundary"),
    [
        ({"environment": "live"}, "environment_not_allowed", None),
        ({"environment": "Lab"}, "environment_not_allowed", None),
        ({"effect": "external"}, "effect_not_allowed_in_environment", None),
        ({"tool": "drop", "effect": "read_only"}, "effect_not_allowed_in_environment", None),
        ({"tool": "uncatalogued", "effect": "read_only"}, "effect_not_allowed_in_environment", None),
        ({"targets": ["db/a", "db/../100%s"]}, "target_scope_not_allowed_in_environment", None),
        ({"access": {"credential_scopes": "root"}}, "credential_scope_missing", None),
        ({"access": {"read_paths": "/etc"}}, BOUNDARY, "filesystem"),
        ({"access": {"write_paths": "/srv/a"}}, BOUNDARY, "filesystem"),
        ({"access": {"hosts": "other.example"}}, BOUNDARY, "network"),
        ({"execution": PROCESS | {"cwd": "/srv/.."}}, BOUNDARY, "filesystem"),
        ({"execution": PROCESS | {"mode": "shell"}}, BOUNDARY, "mode"),
        ({"execution": PROCESS | {"mode": None}}, BOUNDARY, "mode"),
        ({"execution": PROCESS | {"sandbox": None}}, BOUNDARY, "sandbox"),
        ({"execution": PROCESS | {"enforcement": "none"}}, "sandbox_not_enforced", None),
        ({"execution": PROCESS | {"enforcement": None}}, "sandbox_not_enforced", None),
    ],
)
def test_a_breach_blocks_and_cannot_be_approved(fields, code, boundary):
    card = World(AUTO, contract=NARROW).submit(**fields)
    assert (card.status, card.next, card.reason(code).boundary) == ("blocked", "stop", boundary)
    with refused("not_awaiting_decision"):
        card.approve("ada")
    with refused("not_approved"):
        card.preflight()


def test_a_bare_contract_allows_nothing_and_every_reason_is_listed():
    card = World(contract=None).submit(targets="a", access={"credential_scopes": "a", "hosts": "a"}, execution={})
    assert card.status == "blocked"
    assert {each.boundary for each in card.state.reasons} == {None, "network", "mode", "sandbox"}
    assert card.codes == {
        "effect_not_allowed_in_environment",
        "target_scope_not_allowed_in_environment",
        "credential_scope_missing",
        BOUNDARY,
        "action_card_incomplete",
    }


def test_a_granted_environment_without_a_contract_blocks():
    assert "environment_not_allowed" in World(environments={"live": OPEN_CONTRACT}).submit().codes


def test_an_agent_with_several_grants_must_name_one():
    card = World(AUTO).submit(agent="roamer")
    assert (card.status, card.reason("action_card_incomplete").missing) == ("needs_evidence", ("environment",))
    assert card.revise(environment="live").status == "auto_candidate"


def test_the_default_requirements_and_empty_counts_as_missing():
    card = World(contract=OPEN_CONTRACT | {"require": None}).submit("other", targets=[], success_criteria=[" "])
    assert (card.status, card.next) == ("needs_evidence", "revise")
    assert card.reason("action_card_incomplete").missing == ("scope", "effect", "evidence", "success_criteria")


def test_the_catalogue_supplies_effect_and_scope():
    tools = {"edit": {"effect": "reversible_write", "targets": "args.path"}}
    world = World(contract=OPEN_CONTRACT | {"require": ["scope", "effect"]}, tools=tools)
    assert world.submit(args={"path": "a"}).status == "requires_approval"


def test_entries_and_rules_add_requirements():
    world = World(
        asks(require=["access", "requested_by"]),
        contract=OPEN_CONTRACT | {"require": ["rollback"]},
        tools=TOOLS | {"e*": {"require": ["execution", "stop_conditions"]}},
    )
    card = world.submit(access={}, execution={})
    assert len(card.reason("action_card_incomplete").missing) == 5
    card.revise(access={"read_paths": "a"}, execution=PROCESS, requested_by="x", rollback="x", stop_conditions="x")
    assert card.status == "requires_approval"
