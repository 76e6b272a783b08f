"""The wall clock of a running server is set back an hour."""

import pytest

from tests.support.cards import matrix_with, plain_card
from tests.support.process import wait_until
from tests.support.stepped_clock import SteppedClock

pytestmark = pytest.mark.faults


def test_sweeps_go_on_and_an_approval_ends_on_time(make_server, size):
    server = make_server(size)
    server.apply_matrix(matrix_with({"name": "brief", "route": "approval", "valid_for": "5s"}))
    clock = SteppedClock(server)
    agent, ada = server.start().agent(), server.person()
    card_id = agent.submit(plain_card())["id"]
    ada.decide(card_id, "approve")

    clock.step(-3600)

    wait_until(lambda: server.query("SELECT status FROM approvals_card") == [("expired",)], "the sweep to expire it")
    assert agent.preflight(card_id, expect=409)["code"] == "approval_expired"
    assert agent.http.get("/readyz").status_code == 200
    assert server.query("SELECT count(*) FROM approvals_event WHERE type = 'clock_stepped_back'") == [(1,)]
    assert "The clock was set back by 3600 s" in server.output
