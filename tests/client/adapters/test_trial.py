"""Behind the gateway and the Claude adapter, a call on trial runs, and skips no check of the host's."""

import pytest

from tests.client.adapters import test_claude_agent, test_mcp
from tests.client.adapters.test_mcp import GATEWAY, NOTES, note, text

connect, desk = test_mcp.connect, test_claude_agent.desk


@pytest.fixture
def put_on_trial(shared_server):
    def put_on_trial():
        for (name,) in shared_server.query("SELECT name FROM approvals_agent"):
            shared_server.command("agent", "trial", name, "--for", "1h")

    return put_on_trial


def test_the_gateway_forwards_it(connect, put_on_trial):
    with connect([*GATEWAY, "--wait", "0", "--", *NOTES]) as session:
        put_on_trial()
        args = note()
        assert text(session.call("look", args)) == "Done"
        assert (session.outcome(args), session.card(args)["would_be"]["status"]) == ("succeeded", "requires_approval")


def test_it_is_left_to_claudes_own_check(desk, put_on_trial):
    async def turn(claude):
        call = claude.call()
        assert await claude.before(call) is None
        await claude.fire("PostToolBatch", tool_calls=[call])

    put_on_trial()
    desk.play(turn)
    assert desk.outcomes() == ["not_executed"]
