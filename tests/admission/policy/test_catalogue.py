import pytest

from tests.admission.world import AUTO, World

TOOLS = {
    "db.*": {"note": "Touches the database."},
    "db.get": {"effect": "read_only", "targets": "args.tables"},
    "run": [
        {"effect": "read_only", "when": 'args.argv[0] == "ls"'},
        {"effect": "external", "when": '"--send" in args.argv'},
    ],
}


@pytest.mark.parametrize(
    ("tool", "args", "claim", "effects"),
    [
        ("db.get", {"tables": "a"}, None, {"read_only"}),
        ("db.get", {"tables": "a"}, "external", {"read_only", "external"}),
        ("DB.get", {"tables": "a"}, None, {"unknown"}),
        ("db.put", {}, "read_only", {"read_only", "unknown"}),
        ("run", {"argv": ["ls"]}, None, {"read_only"}),
        ("run", {"argv": ["ls", "--send"]}, "read_only", {"read_only", "external"}),
        ("run", {"argv": ["rm"]}, None, {"unknown"}),
    ],
)
def test_claims_add_to_every_matching_entry(tool, args, claim, effects):
    requirements = World(tools=TOOLS).submit(tool, args, effect=claim).state.requirements
    assert set(requirements.effects) == effects
    assert requirements.writing is (effects != {"read_only"})


def test_declared_targets_add_to_those_that_the_arguments_name():
    requirements = World(tools=TOOLS).submit("db.get", {"tables": ["a", "x/../b"]}, ["b", "c"]).state.requirements
    assert (requirements.targets, requirements.notes) == (("a", "b", "c"), ("Touches the database.",))


@pytest.mark.parametrize(
    ("tool", "args"),
    [
        ("run", {}),
        ("db.get", {}),
        ("db.get", {"tables": 1}),
        ("db.get", {"tables": ["a"] * 1001}),
        ("db.get", {"tables": "a" * 4097}),
    ],
)
def test_a_failed_expression_makes_the_effect_unknown(tool, args):
    card = World(AUTO, tools=TOOLS).submit(tool, args)
    assert "unknown" in card.state.requirements.effects
    assert card.status == "requires_approval"
    assert "condition_error" in card.codes
