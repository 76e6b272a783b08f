"""The example agent as a process, against a real server with the starter matrix."""

import os
import re
import secrets
import signal
import subprocess
import sys

import pytest

from tests.support.process import Process
from tests.support.programs import require_program

COMMAND = [sys.executable, "-m", "secondkey_client.example"]


@pytest.fixture(scope="module")
def ada(starter_server):
    return starter_server.person("ada")


@pytest.fixture(scope="module")
def settings(starter_server):
    token = starter_server.add_agent(f"example-{secrets.token_hex(3)}", ["dry-run", "test", "production"])
    return {"SECONDKEY_URL": starter_server.url, "SECONDKEY_TOKEN": token}


class Story:
    def __init__(self, directory, settings):
        self.directory = directory / "story"
        self.process = Process([*COMMAND, self.directory], directory / "output", env=os.environ | settings)
        self._links_followed = 0

    def next_card(self):
        """The id in the next link that the agent prints."""

        def new_links():
            return re.findall(r"Open http\S+/cards/([^/\s]+)/?\n", self.process.output)[self._links_followed :]

        card_id = self.process.wait_for(new_links, "a link to a card")[0]
        self._links_followed += 1
        return card_id

    def pin_in(self, repository):
        show = ["git", "-C", self.directory / repository, "show", "main:requirements.txt"]
        return subprocess.check_output(show, text=True).strip()

    def production_files(self):
        return {path: path.read_bytes() for path in (self.directory / "production.git").rglob("*") if path.is_file()}


@pytest.fixture
def story(tmp_path, settings):
    require_program("git")
    story = Story(tmp_path, settings)
    yield story
    story.process.kill()
    print(story.process.output)


def test_the_fix_is_published_only_after_its_own_approval(story, ada):
    upgrade = story.next_card()
    untouched = story.production_files()
    assert story.pin_in("checkout") == "safejoin==1.4.0"
    ada.decide(upgrade, "approve")

    publish = story.next_card()
    evidence = {item["id"]: item for item in ada.read(publish)["card"]["evidence"]}
    assert "+safejoin==1.4.1" in evidence["diff"]["content"]
    assert "Ran 3 tests" in evidence["tests"]["content"]
    ada.decide(publish, "request_evidence", items=["What else changed in 1.4.1?"])
    assert story.next_card() == publish
    assert [request["answered"] for request in ada.read(publish)["evidence_requests"]] == [True]
    assert story.production_files() == untouched

    ada.decide(publish, "approve", acknowledged=True)
    assert story.process.wait() == 0
    assert story.pin_in("production.git") == "safejoin==1.4.1"
    state = ada.read(publish)
    assert (state["outcome"]["result"], [each["effect"] for each in state["observations"]]) == (
        "succeeded",
        ["happened"],
    )


def test_a_rejection_leaves_production_untouched(story, ada):
    upgrade = story.next_card()
    untouched = story.production_files()
    ada.decide(upgrade, "approve")
    ada.decide(story.next_card(), "reject", reason="Wait for the release window")
    assert story.process.wait() == 1
    assert "Wait for the release window" in story.process.output
    assert story.production_files() == untouched


def test_silence_until_ctrl_c_leaves_production_untouched_and_withdraws_the_card(story, ada):
    upgrade = story.next_card()
    untouched = story.production_files()
    ada.decide(upgrade, "approve")
    publish = story.next_card()
    story.process.send_signal(signal.SIGINT)
    assert story.process.wait() == 130
    assert ada.read(publish)["status"] == "withdrawn"
    assert story.production_files() == untouched


def test_the_projects_tests_fail_before_the_fix(story):
    story.next_card()
    tests = subprocess.run([sys.executable, "-m", "unittest"], cwd=story.directory / "checkout", capture_output=True)
    assert b"FAILED (failures=1)" in tests.stderr


def test_a_directory_that_holds_anything_is_refused(tmp_path, settings):
    require_program("git")
    (tmp_path / "thesis.txt").write_text("Years of work")
    result = subprocess.run([*COMMAND, tmp_path], env=os.environ | settings, capture_output=True, text=True)
    assert (result.returncode, os.listdir(tmp_path)) == (2, ["thesis.txt"])
    assert "is not empty" in result.stderr
