"""Fixes a vulnerable pin in three actions, each with a card of its own: read, upgrade, publish."""

import json
from dataclasses import dataclass
from typing import Any

from secondkey_client import CardState, Secondkey
from secondkey_client.example import evidence
from secondkey_client.example.project import ADVISORIES, REQUIREMENTS
from secondkey_client.example.workspace import TEST_COMMAND, TIMEOUT, Workspace


class StepFailed(Exception):
    """An admitted action did not meet its success criteria."""


@dataclass(frozen=True)
class Fix:
    advisory: str
    package: str
    old: str
    new: str


@dataclass(frozen=True)
class Candidate:
    commit: str
    test_evidence: evidence.Item


class Agent:
    def __init__(self, secondkey: Secondkey, workspace: Workspace) -> None:
        self._secondkey = secondkey
        self._workspace = workspace

    def run(self) -> None:
        print("\n1. Read the repository (dry-run)")
        fix = self._find_fix()
        print("\n2. Change the pin and run the tests (test)")
        candidate = self._upgrade(fix)
        print("\n3. Publish (production). The approval for test does not cover this.")
        card_id = self._publish(fix, candidate)
        print("\n4. Read the result back")
        self._read_back(card_id, candidate)

    def _find_fix(self) -> Fix:
        workspace = self._workspace
        with self._secondkey.action(
            "repo.read",
            {"repository": workspace.name, "files": [REQUIREMENTS, ADVISORIES]},
            environment="dry-run",
            run=workspace.name,
            title="Look for vulnerable dependencies",
            effect="read_only",
            scope={"targets": [f"test/{workspace.name}"]},
            access={"read_paths": [str(workspace.checkout)]},
            on_state=_narrate,
        ) as admitted:
            pins, advisories = map(workspace.read, admitted.args["files"])
        package, version = pins.strip().split("==")
        [advisory] = [a for a in json.loads(advisories) if a["package"] == package and version in a["affected"]]
        _say(f"{package} {version} has {advisory['id']}. {advisory['summary']}. Fixed in {advisory['fixed_in']}.")
        return Fix(advisory["id"], package, version, advisory["fixed_in"])

    def _upgrade(self, fix: Fix) -> Candidate:
        workspace, versions = self._workspace, {"from": fix.old, "to": fix.new}
        with self._secondkey.action(
            "deps.upgrade",
            {"repository": workspace.name, "package": fix.package, **versions, "test": TEST_COMMAND},
            environment="test",
            run=workspace.name,
            title=f"Upgrade {fix.package} to {fix.new} and run the tests",
            intent=f"{fix.package} {fix.old} lets a request read files outside the photo folder ({fix.advisory}).",
            effect="reversible_write",
            scope={"targets": [f"test/{workspace.name}"], "excludes": ["Production: nothing is pushed"]},
            success_criteria=[f"{REQUIREMENTS} pins {fix.package}=={fix.new}, in one local commit", "The tests pass"],
            stop_conditions=["A test fails"],
            rollback="Delete the scratch checkout.",
            access={"write_paths": [str(workspace.checkout)]},
            execution={"mode": "argv", "cwd": str(workspace.checkout), "timeout": TIMEOUT, "enforcement": "none"},
            read_evidence=lambda: evidence.before_upgrade(workspace),
            revise=self._answer,
            on_state=_narrate,
        ) as admitted:
            pin = f"{admitted.args['package']}=={admitted.args['to']}"
            (workspace.checkout / REQUIREMENTS).write_text(f"{pin}\n")
            workspace.git("commit", f"--message=Pin {pin} to fix {fix.advisory}", REQUIREMENTS)
            commit = workspace.git("rev-parse", "HEAD")
            tests = workspace.run_tests()
            output = tests.stdout + tests.stderr
            admitted.set_outcome("failed" if tests.returncode else "succeeded", output, exit_code=tests.returncode)
        if tests.returncode:
            raise StepFailed(f"The tests failed.\n{output}")
        _say(f"Pinned {pin} in commit {commit[:7]}. The tests pass.")
        return Candidate(commit, evidence.passed_tests(output, commit))

    def _publish(self, fix: Fix, candidate: Candidate) -> str:
        workspace = self._workspace
        with self._secondkey.action(
            "release.publish",
            {"repository": workspace.name, "commit": candidate.commit, "to": str(workspace.remote), "branch": "main"},
            environment="production",
            run=workspace.name,
            title=f"Publish the fix for {fix.advisory}",
            intent=f"Production still pins {fix.package} {fix.old}. The tests pass with {fix.new}.",
            effect="external",
            scope={"targets": [f"production/{workspace.name}"], "excludes": ["Other branches", "Existing history"]},
            unknowns=["Whether any caller relies on paths outside the photo folder, which now raise an error"],
            success_criteria=[f"Production's main is at {candidate.commit[:7]} and pins {fix.package}=={fix.new}"],
            rollback=f"Run git revert {candidate.commit[:7]} and push. That brings the vulnerability back.",
            access={"read_paths": [str(workspace.checkout)], "write_paths": [str(workspace.remote)]},
            evidence=[candidate.test_evidence],
            read_evidence=lambda: evidence.before_publishing(workspace, candidate.commit),
            revise=self._answer,
            on_state=_narrate,
        ) as admitted:
            args = admitted.args
            workspace.git("push", args["to"], f"{args['commit']}:refs/heads/{args['branch']}")
        _say(f"Pushed {candidate.commit[:7]}.")
        return admitted.state.id

    def _read_back(self, card_id: str, candidate: Candidate) -> None:
        live = self._workspace.remote_git("rev-parse", "main")
        pin = self._workspace.remote_git("show", f"{live}:{REQUIREMENTS}")
        summary = f"Production is at {live[:7]} and pins {pin}."
        arrived = live == candidate.commit
        seen = {"id": "production", "summary": summary, "source": "git rev-parse main", "version": live}
        self._secondkey.observe(card_id, "happened" if arrived else "still_unknown", summary, [seen])
        _say(f"{summary} Recorded on the card.")
        if not arrived:
            raise StepFailed("Production is not at the commit that was pushed.")

    def _answer(self, state: CardState) -> dict[str, Any] | None:
        if not state.requests:
            return None
        for text in state.requests.values():
            _say(f"A reviewer asks: {text}")
        _say("Revising the card with the library's changelog and the project's history.")
        return {"evidence": evidence.on_request(self._workspace, list(state.requests))}


def _narrate(state: CardState) -> None:
    if state.status == "requires_approval":
        _say(f"Waiting for a person. Open {state.url}")
    elif state.status == "auto_candidate":
        _say("The matrix allows this without a person.")
    elif state.status == "approved":
        _say("Approved.")
    elif state.status == "blocked" and state.data["next"] == "wait":
        _say(state.message)


def _say(text: str) -> None:
    print(f"   {text}")
