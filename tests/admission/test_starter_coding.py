"""What the starter's `coding` environment lets through unasked."""

from importlib.resources import files

import pytest

from admission import matrix_checks, trial
from admission.card import Card

STARTER = matrix_checks.read(files("approvals").joinpath("starter_matrix.yaml").read_text("utf-8"))


def routed(tool, args, environment="coding", **fields):
    card = Card.parse({"environment": environment, "action": {"tool": tool, "args": args}} | fields)
    return trial.outcome(STARTER, card)


@pytest.mark.parametrize(
    "command",
    [
        "git status --short",
        "git diff --stat HEAD~1 -- src/app.py",
        "git log --oneline -5",
        "git branch --show-current",
        "ls -la src",
        "rg -n 'a|b; $(c)' src | head -20",
        'grep -rn "def total" .',
        "sed -n '1,80p' app.py",
    ],
)
def test_a_reading_command_is_automatic(command):
    assert routed("Bash", {"command": command}).status == "auto_candidate"
    assert routed("run_shell_command", {"command": command}).status == "auto_candidate"


@pytest.mark.parametrize(
    "command",
    [
        *(f"git status{rest}" for rest in ("; rm -rf ~", "\nrm x", "\rrm x", " && rm x", " & rm x", " | sh", " > x")),
        *(f"cat {word}" for word in ("$(rm x)", "`rm x`", '"$(rm x)"', "<(rm x)", "'a'; rm 'x'", '"a\\" "; rm x; "')),
        *(f"git diff {word}" for word in ("--output=x", "'--output=x'", "''--output=x", "--ext-diff", "*", "{a,-b}")),
        "rm x\ngit status",
        "git -c core.pager=x log",
        "git branch -D main",
        "git branch new",
        "PAGER=x git log",
        "rg --pre sh x",
        "sed -n '1p;w x' a",
        "lsof",
        "pytest -q",
        "",
        ["git", "status"],
    ],
)
def test_any_other_command_goes_to_a_person(command):
    assert routed("Bash", {"command": command}).status == "requires_approval"


@pytest.mark.parametrize(
    "targets",
    [
        [],
        ["/etc/motd"],
        ["workspace/shop/a.py", "/etc/motd"],
        ["workspace/shop/.Claude/settings.json"],
        ["workspace/shop/lib/.git"],
        ["workspace/shop/.env"],
        ["workspace/shop/.env.local"],
        ["workspace/shop/.github/workflows/ci.yml"],
    ],
)
def test_an_edit_that_is_not_plainly_in_the_workspace_goes_to_a_person(targets):
    assert routed("Edit", {}, scope={"targets": targets}).status == "requires_approval"


def test_an_unknown_tool_asks_and_is_not_blocked():
    assert routed("mcp__tracker__close", {}).status == "requires_approval"


@pytest.mark.parametrize("environment", ["default", "dry-run", "test", "production"])
def test_the_coding_tools_stay_uncatalogued_elsewhere(environment):
    for tool in ("Read", "Edit", "Bash"):
        assert list(routed(tool, {"command": "ls"}, environment).demands.effects) == ["unknown"]
