"""From the link that `serve` prints to an action that has run, by pasting what the pages offer."""

import contextlib
import re
import subprocess

import pytest

from tests.support.callers import PASSWORD
from tests.support.process import Process
from tests.support.programs import require_program
from tests.system.browser.reviewer import Reviewer


@pytest.fixture
def admin(page, server):
    with Reviewer(page, server.url) as reviewer:
        page.goto(re.search(r"http\S+/setup/\S+", server.output)[0])
        page.get_by_label("Username").fill("ada")
        page.get_by_label("Password", exact=True).fill(PASSWORD)
        page.get_by_label("Password again").fill(PASSWORD)
        page.get_by_role("button", name="Create and sign in").click()
        yield reviewer


@pytest.fixture
def paste(page, server, tmp_path):
    """Runs a snippet of the page in a shell that has none of the server's settings."""
    environment = {name: value for name, value in server.environment.items() if not name.startswith("SECONDKEY_")}
    environment |= {"TMPDIR": str(tmp_path), "no_proxy": "127.0.0.1"}
    with contextlib.ExitStack() as cleanup:

        def run(snippet):
            command = page.locator(f"#{snippet} pre").text_content()
            process = Process(["sh", "-c", command], tmp_path / f"{snippet}.log", env=environment, cwd=tmp_path)
            cleanup.callback(process.kill)
            return process

        yield run


def test_the_example_story(admin, page, paste, tmp_path):
    git = require_program("git")

    def pin_in_production():
        [production] = tmp_path.glob("*/production.git")
        return subprocess.check_output([git, "--git-dir", production, "show", "main:requirements.txt"], text=True)

    def open_from_queue(tool):
        page.locator(".item", has_text=tool).click()
        admin.sees(tool, "#headline")

    page.get_by_role("button", name="Get the command").click()
    example = paste("example-command")
    open_from_queue("deps.upgrade")
    admin.press("a")
    admin.sees("You approved deps.upgrade")

    open_from_queue("release.publish")
    card_url = page.url
    admin.sees("Fresh for", "#evidence")
    admin.send("request_evidence", "What changed in the library?")
    admin.sees("You asked for evidence")

    open_from_queue("release.publish")
    admin.sees("Answers ada's request “What changed in the library?”", "#evidence")
    assert "1.4.0" in pin_in_production()
    page.get_by_label("I have read what the agent does not know").check()
    page.get_by_role("button", name="Approve once").click()

    assert example.wait() == 0, example.output
    assert "1.4.1" in pin_in_production()
    admin.sees("You approved release.publish")
    page.goto(card_url)
    admin.sees("Succeeded", "#stages")
    admin.sees("Observed by the agent", "#aftermath")


def test_the_snippets_work_as_pasted(admin, page, paste):
    require_program("curl")
    page.get_by_label("The agent's name").fill("notes-bot")
    page.get_by_role("button", name="Create a token").click()
    curl = paste("curl-command")
    assert (curl.wait(), "requires_approval" in curl.output) == (0, True)
    admin.sees("Hello from curl", "#queue")

    python = paste("python-command")
    page.locator(".item", has_text="Hello from Python").click()
    page.locator("#acknowledged").check()
    page.get_by_role("button", name="Approve once").click()
    assert python.wait() == 0
    assert "Approved: Hello from Python" in python.output
