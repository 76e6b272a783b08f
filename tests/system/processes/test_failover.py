"""PostgreSQL fails over to a replica that never heard of the last admissions."""

import contextlib

import pytest

from tests.support.cards import matrix_with, plain_card
from tests.support.postgres import _find_binaries
from tests.support.process import wait_until
from tests.support.programs import skip_outside_ci
from tests.support.replicas import ReplicatedPostgres
from tests.support.server import LargerServer
from tests.support.shop import codes

pytestmark = pytest.mark.faults


@pytest.fixture
def replicated():
    if not _find_binaries():
        skip_outside_ci("PostgreSQL is not installed")
    with ReplicatedPostgres() as pair:
        yield pair


def test_an_approval_that_was_spent_before_a_failover_goes_back_to_people(replicated, tmp_path, fork_server):
    database_url = replicated.postgres.create_database()
    with contextlib.closing(LargerServer(tmp_path, database_url, fork_server=fork_server)) as server:
        # With no worker, so that it is the preflight which must notice.
        server.wait_until_ready(server.spawn("serve", "--port", server.port), server.url, "/healthz")
        server.apply_matrix(matrix_with())
        agent, ada = server.agent(), server.person()
        card_id = agent.submit(plain_card())["id"]
        ada.decide(card_id, "approve")
        replicated.replicate()
        assert agent.preflight(card_id)["allowed"] is True

        replicated.lose_the_primary()
        wait_until(lambda: agent.http.get("/api/v1/cards").status_code == 200, "the pool to follow")
        agent.preflight(card_id, attempt="2", expect=503)
        assert agent.read(card_id)["status"] == "approved"
        replicated.promote()

        state = agent.preflight(card_id, attempt="2", expect=409)["state"]
        assert (state["status"], "open_in_backup" in codes(state)) == ("requires_approval", True)
        assert "has failed over, from timeline 1 to 2" in server.output
        assert "It may have run already" in ada.http.get(f"/cards/{card_id}").text

        # Neither a new process nor a new connection takes it for another failover.
        ada.decide(card_id, "approve", acknowledged=True)
        server.wait_until_ready(server.spawn("worker"), server.url)
        assert agent.preflight(card_id, attempt="3")["allowed"] is True
        server.cli("audit", "verify")
