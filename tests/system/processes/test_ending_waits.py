"""Each wait asks for far longer than it is given here, so one that is not woken fails."""

import pytest

from tests.support.cards import plain_card
from tests.support.waiter import Waiter, let_waiters_park


def parked(server, agent):
    card_id = agent.submit(plain_card())["id"]
    waiter = Waiter(server.second_url, agent.token, card_id)
    let_waiters_park(server.second_url, agent.token, card_id)
    assert not waiter.answered
    return waiter


def test_revoking_in_another_process_ends_a_wait(running):
    waiter = parked(running, running.agent("revoked"))
    running.command("agent", "revoke", "revoked")
    with pytest.raises(AssertionError, match=r"401 .*invalid_token"):
        waiter.answer()


def test_a_token_that_runs_out_ends_its_wait(embedded):
    waiter = parked(embedded, embedded.agent("rotated"))
    rotate = (
        "from datetime import timedelta; from admission.admin.changes import IssueToken; "
        "from approvals.accounts import agents; from approvals.operations import admin_changes; "
        "token = agents.new_token()[1]; "
        "admin_changes.submit(None, IssueToken(agent='rotated', token=token, overlap=timedelta(seconds=1.5)))"
    )
    embedded.command("shell", "-c", rotate)
    with pytest.raises(AssertionError, match=r"401 .*invalid_token"):
        waiter.answer()
