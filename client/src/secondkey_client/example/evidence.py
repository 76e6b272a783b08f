"""Builds the evidence for the example's reviewers. Each `version` is git's own name for the thing that was read."""

from datetime import datetime, timezone
from typing import Any

from secondkey_client.example.project import ADVISORIES, CHANGELOG, REQUIREMENTS
from secondkey_client.example.workspace import Workspace

Item = dict[str, Any]


def before_upgrade(workspace: Workspace) -> list[Item]:
    pin = workspace.read(REQUIREMENTS).strip()
    return [
        _file(workspace, "pin", REQUIREMENTS, f"The project pins {pin}"),
        _file(workspace, "advisory", ADVISORIES, "The advisory, with the affected and the fixed version"),
    ]


def before_publishing(workspace: Workspace, commit: str) -> list[Item]:
    live = workspace.remote_git("rev-parse", "main")
    live_pin = workspace.remote_git("show", f"{live}:{REQUIREMENTS}")
    base = workspace.git("rev-parse", f"{commit}~")
    return [
        {
            "id": "diff",
            "summary": f"The whole change: {workspace.git('diff', '--shortstat', base, commit)}",
            "source": f"git diff {base[:7]} {commit[:7]}",
            "version": commit,
            "content": workspace.git("diff", base, commit),
        },
        {
            "id": "production",
            "summary": f"Production is at {live[:7]} and pins {live_pin}",
            "source": "git rev-parse main",
            "version": live,
            "max_age": "10m",
        },
    ]


def passed_tests(output: str, commit: str) -> Item:
    """Makes an item that is dated once, since reading old output does not make the test run any newer."""
    return {
        "id": "tests",
        "summary": f"The tests pass on {commit[:7]}",
        "source": "python -m unittest -v",
        "observed_at": datetime.now(timezone.utc),
        "content": output,
    }


def on_request(workspace: Workspace, request_ids: list[str]) -> list[Item]:
    """Answers each request with all else that the agent has, since with no model it cannot understand one."""
    history = workspace.git("log", "--stat", "--format=%h %s")
    return [
        {
            "id": f"answer-{name}",
            "summary": "The library's changelog and the project's history: all else that this scripted agent has",
            "source": f"{CHANGELOG} and git log --stat",
            "content": f"{workspace.read(CHANGELOG)}\n{history}",
            "answers": [name],
        }
        for name in request_ids
    ]


def _file(workspace: Workspace, name: str, path: str, summary: str) -> Item:
    version = workspace.git("hash-object", path)
    return {"id": name, "summary": summary, "source": path, "version": version, "content": workspace.read(path)}
