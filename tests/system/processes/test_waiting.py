"""A wait ends as soon as its card changes, and occupies nothing while it lasts.

Each wait asks for 300 s, far more than a test waits, so one that is not woken fails.
"""

import pytest
import yaml

from tests.support.cards import plain_card
from tests.support.process import wait_until
from tests.support.waiter import Waiter, let_waiters_park

DECISIONS = {
    "approved": ("approve", {}),
    "rejected": ("reject", {"reason": "No."}),
    "needs_evidence": ("request_evidence", {"items": ["The diff"]}),
    "taken_over": ("take_over", {"reason": "Mine."}),
    "stopped": ("stop", {"reason": "Not now."}),
}


def parked(server, agent, card_id):
    """At the larger size the agent waits in one process, and the person decides in the other."""
    waiter = Waiter(server.second_url, agent.token, card_id)
    let_waiters_park(server.second_url, agent.token, card_id)
    return waiter


@pytest.mark.parametrize("status", DECISIONS)
def test_not_only_approval_wakes_the_agent(running, agent, status):
    card_id = agent.submit(plain_card())["id"]
    waiter = parked(running, agent, card_id)
    assert not waiter.answered

    decision, fields = DECISIONS[status]
    running.ada.decide(card_id, decision, **fields)

    assert waiter.answer()["status"] == status


def test_expiry_wakes_the_agent(running, agent):
    card_id = agent.submit(plain_card("expiring"))["id"]

    assert parked(running, agent, card_id).answer()["status"] == "expired"


def test_a_command_in_another_process_wakes_the_agent(running):
    agent = running.agent("barred")
    card_id = agent.submit(plain_card())["id"]
    waiter = parked(running, agent, card_id)

    running.command("matrix", "apply", _blocking_matrix(running, agent="barred"))

    assert waiter.answer()["status"] == "blocked"


def _blocking_matrix(server, agent):
    path = server.directory / "blocking.yaml"
    matrix = yaml.safe_load(server.command("matrix", "export"))
    matrix["rules"].append({"name": "blocking", "agents": [agent], "route": "block"})
    path.write_text(yaml.safe_dump(matrix))
    return path


def test_redis_alone_carries_a_decision_to_another_process(larger):
    agent = larger.agent("across")
    card_id = agent.submit(plain_card())["id"]
    # The poll looks for a new `changed_at`, so this hides the card from it.
    larger.query(
        "CREATE FUNCTION hide() RETURNS trigger LANGUAGE plpgsql AS "
        "$$ BEGIN NEW.changed_at = OLD.changed_at; RETURN NEW; END $$; "
        "CREATE TRIGGER hide BEFORE UPDATE ON approvals_card "
        f"FOR EACH ROW WHEN (OLD.id = '{card_id}') EXECUTE FUNCTION hide()"
    )
    waiter = parked(larger, agent, card_id)

    larger.ada.decide(card_id, "approve")

    assert waiter.answer()["status"] == "approved"


def test_waiters_hold_no_thread_and_no_connection(running, agent):
    """200 waits. The larger size has 20 database connections."""
    card_ids = [agent.submit(plain_card())["id"] for _ in range(4)]
    waiters = {card_id: [Waiter(running.second_url, agent.token, card_id) for _ in range(50)] for card_id in card_ids}
    let_waiters_park(running.second_url, agent.token, card_ids[0])

    assert max(process.num_threads() for process in running.family()) < 40
    assert not any(waiter.answered for crowd in waiters.values() for waiter in crowd)
    for card_id, crowd in waiters.items():
        running.ada.decide(card_id, "approve")
        assert {waiter.answer()["status"] for waiter in crowd} == {"approved"}


def test_a_caller_who_hangs_up_leaves_nothing_behind(embedded):
    agent, (process,) = embedded.agent("impatient"), embedded.family()
    card_id = agent.submit(plain_card())["id"]
    before = len(process.net_connections())
    waiters = [Waiter(embedded.url, agent.token, card_id) for _ in range(20)]
    let_waiters_park(embedded.url, agent.token, card_id)

    for waiter in waiters:
        waiter.close()

    wait_until(lambda: len(process.net_connections()) <= before, "the server to close its sockets")
    assert agent.read(card_id)["status"] == "requires_approval"
