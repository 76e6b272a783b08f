import secrets

import pytest
from playwright.sync_api import expect

from tests.support.cards import matrix_with
from tests.support.process import TIMEOUT_SECONDS
from tests.system.browser.reviewer import Reviewer

expect.set_options(timeout=TIMEOUT_SECONDS * 1000 / 3)


@pytest.fixture(scope="module")
def team(shared_server):
    """Ada, who uses the browser, and Lin, who decides behind her back."""
    shared_server.apply_matrix(matrix_with({"name": "three", "route": "approval", "count": 3, "tools": ["grave"]}))
    return shared_server.person("ada"), shared_server.person("lin")


@pytest.fixture
def lin(team):
    return team[1]


@pytest.fixture
def robot(shared_server):
    """A new agent, whose cards are withdrawn afterwards so that the next test has an empty inbox."""
    robot = shared_server.agent(f"robot-{secrets.token_hex(3)}")
    yield robot
    for card in robot.get("cards")["results"]:
        robot.http.post(f"/api/v1/cards/{card['id']}/withdraw", json={})


@pytest.fixture
def ada(page, shared_server, team):
    with Reviewer(page, shared_server.url) as reviewer:
        reviewer.share_session(team[0])
        yield reviewer
