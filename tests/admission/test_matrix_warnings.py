from importlib.resources import files

import pytest

from admission import matrix_checks
from tests.admission.world import AUTO, OPEN_CONTRACT, TOOLS, asks, matrix

MILD = {"effect": "reversible_write"}
READS_ONLY = OPEN_CONTRACT | {"effects": "read_only"}


def block(**keys):
    return {"name": "no", "route": "block", **keys}


def warned(found):
    return [(each.code, each.rule) for each in matrix_checks.warnings(found, {"reviewers": 1, "dba": 1})]


def test_the_starter_matrix_earns_no_warning():
    assert warned(matrix_checks.read(files("approvals").joinpath("starter_matrix.yaml").read_text())) == []


def test_an_escalation_to_an_empty_group():
    steps = [{"after": "1m", "to": "dba"}, {"after": "2m", "to": "on-call"}]
    assert warned(matrix(asks(escalate=steps))) == [("empty_group", "ask")]


@pytest.mark.parametrize(
    ("rules", "more"),
    [
        ([AUTO | {"tools": "edit"}, asks(tools="e*")], {}),
        ([AUTO | {"when": "args.n > 1", "environments": "lab"}, block(when="args.n > 1")], {}),
        ([AUTO | {"when": "false"}], {}),
        ([AUTO | {"effects": "external"}], {}),
        ([AUTO | {"tools": "drop"}], {}),
        ([AUTO | {"tools": "uncatalogued"}], {}),
        ([asks("easy", effects="external")], {"contract": READS_ONLY}),
        ([asks("easy", tools="uncatalogued")], {"contract": READS_ONLY}),
    ],
)
def test_a_rule_that_can_never_decide(rules, more):
    assert warned(matrix(*rules, **more)) == [("rule_never_decides", "easy")]


@pytest.mark.parametrize(
    "other",
    [
        asks(tools="edit"),
        asks(when="args.n > 1"),
        asks(environments="lab"),
        asks(agents="bot"),
        block(effects="external"),
    ],
)
def test_a_rule_that_is_only_partly_overruled_still_decides(other):
    assert warned(matrix(AUTO | {"tools": ["edit", "read"]}, other)) == []


@pytest.mark.parametrize(
    ("tools", "rules", "code"),
    [
        ({"Bash": MILD}, [AUTO], "shell_is_automatic"),
        ({"ops.runShell": MILD}, [AUTO | {"agents": "bot"}], "shell_is_automatic"),
        ({"process.*": MILD}, [AUTO, block(when="'rm' in args.argv")], "shell_is_automatic"),
        ({"*": MILD}, [AUTO], "catch_all_is_automatic"),
    ],
)
def test_a_shell_or_catch_all_made_automatic(tools, rules, code):
    assert warned(matrix(*rules, tools=tools)) == [(code, None)]


def test_a_shell_that_is_automatic_only_for_named_commands_earns_no_warning():
    assert warned(matrix(AUTO, tools=TOOLS | {"Bash": MILD | {"when": "args.command == 'git status'"}})) == []
