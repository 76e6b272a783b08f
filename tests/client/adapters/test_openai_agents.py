"""The real OpenAI Agents SDK, with a scripted model, against a real server."""

import asyncio
import json
import sys

import pytest
from agents import Agent, FunctionTool, Runner, RunState, UserError, WebSearchTool, function_tool, handoff
from agents.mcp import MCPServerStdio
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call
from secondkey_client import Unauthorized
from secondkey_client.openai_agents import gate, release_decided

from tests.client.adapters import conversations
from tests.client.adapters.conversations import PAY, Order, calls_of, cards, deciding, pay, ran, results
from tests.support.reviewing import reviewing

MCP_SERVER = """
import asyncio
from mcp.server.mcpserver import MCPServer
server = MCPServer("bank")

@server.tool()
async def send(amount: int) -> str:
    if amount == 0:
        raise ValueError
    await asyncio.sleep(600 if amount < 0 else 0)
    return f"Sent {amount}"

server.run()
"""


@pytest.fixture(scope="module")
def ada(shared_server):
    return conversations.reviewer_of(shared_server)


def outputs(items):
    return [str(each["output"]) for each in items if each.get("type") == "function_call_output"]


def agent_with(script, tools=(), name="clerk", **fields):
    def respond(call):
        turns = {each["call_id"].split("_")[1] for each in call.input if each.get("call_id", "").startswith(name)}
        calls = calls_of(script, len(turns), outputs(call.input))
        made = [function_call(tool, args, call_id=name + call_id) for call_id, tool, args in calls]
        return made or [assistant_message(json.dumps(outputs(call.input)))]

    return Agent(name, model=ScriptedModel([ModelStep.respond(respond)] * 20), tools=list(tools), **fields)


def run(agent, given="Go", **options):
    return asyncio.run(Runner.run(agent, given, **options))


def told(result):
    return json.loads(result.final_output)


@pytest.fixture
def talk():
    def talk(script, tools, times=1, **options):
        agent = gate(agent_with(script, map(function_tool, tools)), **options)
        return [told(run(agent)) for _ in range(times)][-1]

    return talk


def pausing(nested=False, **options):
    agent = agent_with([[("pay", {"amount": "50"}), ("pay", {"amount": 60})]], [function_tool(pay)])
    if nested:
        agent = agent_with([[("clerk", {"input": "Pay"})]], [agent.as_tool("clerk", "Pays")], name="boss")
    return gate(agent, pause=True, conversation=lambda run: run.context["chat"], **options)


def resume(saved, approve=False, **options):
    """What the model was told, or how many calls are still paused."""
    agent = pausing(**options)
    state = asyncio.run(RunState.from_string(agent, saved))
    asyncio.run(release_decided(state))
    for each in state.get_interruptions() if approve else ():
        state.approve(each)
    result = run(agent, state)
    return len(result.interruptions) or told(result)


def paused(nested=False):
    result = run(pausing(nested), context={"chat": "one"})
    assert len(result.interruptions) == 2
    return result.to_state().to_string()


def by_amount(robot):
    return {each["card"]["action"]["args"]["amount"]: each["id"] for each in cards(robot)}


class TestConversations(conversations.Conversations):
    pass


class TestPausing(conversations.WithServer):
    def test_saved_state_resumed_twice_runs_the_tool_once(self, ada, robot):
        saved = paused()
        assert (resume(saved), ran) == (2, [])
        waiting = by_amount(robot)
        ada.decide(waiting[50], "approve", args={"amount": 5, "text": "rent"})
        ada.decide(waiting[60], "reject", reason="Too much")

        (first, second), ran_there = conversations.in_another_process(resume, saved)
        assert ran_there == [[5, "rent"]]
        assert "edited" in first
        assert "Too much" in second
        assert "spent" in resume(saved, approve=True)[0]
        assert (ran, len(cards(robot))) == ([], 2)

    def test_the_sdks_own_approval_is_none(self, robot):
        answers = resume(paused(), approve=True, timeout=0)
        assert ["not allowed within the time" in each for each in answers] == [True, True]
        assert (ran, results(robot)) == ([], [None, None])

    def test_an_agent_used_as_a_tool_pauses_and_resumes(self, ada, robot):
        saved = paused(nested=True)
        assert resume(saved, nested=True) == 2
        for card in by_amount(robot).values():
            ada.decide(card, "approve")
        assert "Paid 60" in resume(saved, nested=True)[0]
        assert "spent" in resume(saved, nested=True)[0]
        assert sorted(ran) == [(50, "rent"), (60, "rent")]

    def test_a_half_decided_run_pauses_again_and_a_fault_leaves_it_paused(self, ada, robot, monkeypatch):
        agent = pausing()
        state = asyncio.run(RunState.from_string(agent, paused()))
        ada.decide(by_amount(robot)[50], "approve")
        asyncio.run(release_decided(state))
        saved = run(agent, state).to_state().to_string()
        ada.decide(by_amount(robot)[60], "approve")
        with monkeypatch.context() as patch:
            patch.setenv("SECONDKEY_TOKEN", "revoked")
            with pytest.raises(Unauthorized):
                resume(saved)
        assert (resume(saved), len(ran)) == (["Paid 50", "Paid 60"], 2)

    def test_a_tools_own_predicate_can_add_a_pause_but_not_skip_the_gate(self, ada):
        async def large(_context, args, _call_id):
            return args["amount"] > 50 or None

        def agent(amount):
            script = [[("pay", {"amount": amount, "text": "rent"})]]
            refusing = deciding(ada, "reject", reason="Not today")
            return gate(agent_with(script, [function_tool(pay, needs_approval=large)]), on_state=refusing)

        assert "Not today" in told(run(agent(50)))[0]
        assert len(run(agent(60)).interruptions) == 1
        assert ran == []


class TestReach(conversations.WithServer):
    @pytest.mark.parametrize("way", [lambda agent: agent, handoff])
    def test_an_agent_behind_a_handoff(self, ada, robot, way):
        clerk = agent_with([[PAY]], [function_tool(pay)])
        boss = agent_with([[("transfer_to_clerk", {})]], name="boss", handoffs=[way(clerk)])
        clerk.handoffs.append(boss)
        assert told(run(gate(boss, on_state=deciding(ada))))[-1] == "Paid 50"
        assert results(robot) == ["succeeded"]

    def test_a_clone_with_a_later_tool_in_a_streamed_run(self, ada, robot):
        async def stream(agent):
            result = Runner.run_streamed(agent, "Go")
            async for _ in result.stream_events():
                pass
            return told(result)

        agent = gate(agent_with([[PAY]]), on_state=deciding(ada)).clone(tools=[function_tool(pay)])
        assert (asyncio.run(stream(agent)), results(robot)) == (["Paid 50"], ["succeeded"])

    def test_an_mcp_servers_tools(self, ada, robot):
        def decide(card):
            edit = {"args": {"amount": 4}} if card.data["card"]["action"]["args"]["amount"] == 5 else {}
            deciding(ada, **edit)(card)

        async def talk():
            command = {"command": sys.executable, "args": ["-c", MCP_SERVER]}
            async with MCPServerStdio(command, client_session_timeout_seconds=60) as server:
                script = [[("send", {"amount": amount})] for amount in (5, 0)]
                result = await Runner.run(gate(agent_with(script, mcp_servers=[server]), on_state=decide), "Go")
                hanging = gate(agent_with([[("send", {"amount": -1})]], mcp_servers=[server]), on_state=decide)
                call_tool = server.call_tool
                server.call_tool = lambda *args: asyncio.wait_for(call_tool(*args), 0.2)
                await Runner.run(hanging, "Go")
                return told(result)

        sent, _ = asyncio.run(talk())
        assert "Sent 4" in sent
        assert "edited" in sent
        assert results(robot) == ["succeeded", "failed", "unknown"]

    def test_a_hand_made_tool_gets_the_edit(self, ada):
        async def invoke(context, arguments):
            return f"{arguments} {context.tool_arguments}"

        tool = FunctionTool("pay", "Pays", {"type": "object", "properties": {"amount": {"type": "integer"}}}, invoke)
        agent = gate(agent_with([[PAY]], [tool]), on_state=deciding(ada, args={"amount": 2}))
        assert told(run(agent))[0].startswith('{"amount":2} {"amount":2}')

    def test_a_tools_time_limit_leaves_out_the_wait_and_ends_in_doubt(self, ada, robot):
        @function_tool(timeout=0.05)
        async def nap(seconds: int) -> str:
            await asyncio.sleep(seconds)
            return "Awake"

        async def slowly(card):
            await asyncio.sleep(0.1)
            deciding(ada)(card)

        script = [[("nap", {"seconds": 0})], [("nap", {"seconds": 600})]]
        awake, late = told(run(gate(agent_with(script, [nap]), on_state=slowly)))
        assert (awake, results(robot)) == ("Awake", ["succeeded", "unknown"])
        assert "timed out" in late

    def test_a_tool_that_lets_its_errors_end_the_run_still_does(self, ada, robot):
        tool = function_tool(pay, failure_error_function=None)
        with pytest.raises(UserError):
            run(gate(agent_with([[("pay", {"amount": 1, "text": "broken"})]], [tool]), on_state=deciding(ada)))
        assert results(robot) == ["failed"]

    def test_a_refusal_need_not_fit_the_tools_output_schema(self, ada, robot):
        tool = function_tool(pay, output_type=Order)
        assert (
            "Later" in told(run(gate(agent_with([[PAY]], [tool]), on_state=deciding(ada, "reject", reason="Later"))))[0]
        )
        assert cards(robot)[0]["card"]["editable"] is False

    def test_what_cannot_be_gated_is_refused_at_set_up(self):
        def searching():
            return Agent("boss", handoffs=[Agent("clerk", tools=[WebSearchTool()])])

        blind = handoff(Agent("gone"))
        blind._agent_ref = None
        repeating = MCPServerStdio({"command": sys.executable}, max_retry_attempts=1)
        for agent, options, cause in [
            (searching(), {}, "cannot gate 'web_search' of the agent 'clerk'"),
            (Agent("boss", handoffs=[blind]), {}, "cannot tell where"),
            (Agent("boss", mcp_servers=[repeating]), {}, "max_retry_attempts"),
            (Agent("boss"), {"pause": True}, "needs conversation"),
            (gate(searching(), exempt=["web_search"]), {}, "gated already"),
        ]:
            with pytest.raises(ValueError, match=cause):
                gate(agent, **options)


class TestManual(conversations.WithServer):
    def test_the_snippets_run(self, ada, robot):
        five_lines, pause, go_on = conversations.snippets("openai-agents.md")
        names = {"model": agent_with([[PAY]]).model, "pay": function_tool(pay)}
        with reviewing(robot, ada, lambda _: {"decision": "approve"}):
            exec(five_lines, names)
        assert told(names["result"]) == ["Paid 50"]

        exec(pause, names)
        ada.decide(cards(robot)[1]["id"], "approve")
        exec(go_on, names)
        assert (told(names["result"]), results(robot)) == (["Paid 50"], ["succeeded"] * 2)


class TestOutages(conversations.Outages):
    pass
