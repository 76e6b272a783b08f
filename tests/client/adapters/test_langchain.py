"""The real LangChain and LangGraph, with a scripted model, against a real server."""

import asyncio
import pickle
from pathlib import Path
from typing import Annotated

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, ToolRetryMiddleware
from langchain.tools import InjectedState, ToolRuntime
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import StructuredTool, Tool, ToolException
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import tools_condition
from langgraph.types import Command, interrupt
from secondkey_client.langchain import SecondkeyMiddleware

from tests.client.adapters import conversations
from tests.client.adapters.conversations import PAY, calls_of, cards, deciding, pay, ran, results
from tests.support.reviewing import reviewing

THREAD = {"configurable": {"thread_id": "one"}}
GO = {"messages": [("user", "Go")]}
TWO_PAYMENTS = [[("pay", {"amount": "50"}), ("pay", {"amount": 60})]]


@pytest.fixture(scope="module")
def ada(shared_server):
    return conversations.reviewer_of(shared_server)


class Scripted(BaseChatModel):
    script: list
    _llm_type = "scripted"

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, *args, **options):
        turn = sum(isinstance(each, AIMessage) for each in messages)
        calls = calls_of(self.script, turn, told({"messages": messages}))
        made = [{"id": call_id, "name": name, "args": args} for call_id, name, args in calls]
        return ChatResult(generations=[ChatGeneration(message=AIMessage("", tool_calls=made))])


def told(state):
    answers = [each for each in state["messages"] if isinstance(each, ToolMessage)]
    return [each.text for each in sorted(answers, key=lambda each: each.tool_call_id)]


def agent_of(script, tools, gate, *outer, saver=None):
    return create_agent(Scripted(script=script), tools, middleware=[*outer, gate], checkpointer=saver)


def graph_of(script, tools, gate, saver=None):
    graph = StateGraph(MessagesState)
    graph.add_node("model", lambda state: {"messages": Scripted(script=script).invoke(state["messages"])})
    graph.add_node("tools", gate.tool_node(tools, handle_tool_errors=True))
    graph.add_edge(START, "model").add_edge("tools", "model").add_conditional_edges("model", tools_condition)
    return graph.compile(checkpointer=saver)


def invoke(manner, graph, *args):
    return graph.invoke(*args) if manner == "sync" else asyncio.run(graph.ainvoke(*args))


def talking(kind, manner):
    def talk(script, tools, times=1, **options):
        gate = SecondkeyMiddleware(**options)
        if kind == "node":
            graph = graph_of(script, tools, gate)
        else:
            wording_errors = ToolRetryMiddleware(max_retries=0, retry_on=lambda error: not error.args)
            graph = agent_of(script, tools, gate, wording_errors)
        return [told(invoke(manner, graph, GO)) for _ in range(times)][-1]

    return talk


def pausing(kind, saver):
    return {"agent": agent_of, "node": graph_of}[kind](
        TWO_PAYMENTS, [pay], SecondkeyMiddleware(pause=True), saver=saver
    )


def save(saver, path):
    storage = {thread: dict(spaces) for thread, spaces in saver.storage.items()}
    path.write_bytes(pickle.dumps((storage, dict(saver.writes), dict(saver.blobs))))


def resume(kind, manner, path):
    saver = InMemorySaver()
    for store, saved in zip(
        (saver.storage, saver.writes, saver.blobs), pickle.loads(Path(path).read_bytes()), strict=True
    ):
        store.update(saved)
    return told(invoke(manner, pausing(kind, saver), None, THREAD))


def approving(state):
    return Command(resume={each.id: {"type": "approve"} for each in state["__interrupt__"]})


def by_amount(robot):
    return {each["card"]["action"]["args"]["amount"]: each["id"] for each in cards(robot)}


class TestConversations(conversations.Conversations):
    @pytest.fixture(params=["agent-sync", "agent-async", "node-sync"])
    def talk(self, request):
        return talking(*request.param.split("-"))


@pytest.mark.parametrize("manner", ["sync", "async"])
@pytest.mark.parametrize("kind", ["agent", "node"])
class TestPausing(conversations.WithServer):
    def test_saved_state_resumed_twice_runs_the_tool_once(self, ada, robot, kind, manner, tmp_path):
        saver, path = InMemorySaver(), tmp_path / "saved"
        state = invoke(manner, pausing(kind, saver), GO, THREAD)
        waiting = by_amount(robot)
        named = {card["card_id"] for each in state["__interrupt__"] for card in each.value["secondkey"]}
        assert named == {waiting[50], waiting[60]}
        save(saver, path)
        ada.decide(waiting[50], "approve", args={"amount": 5, "text": "rent"})
        ada.decide(waiting[60], "reject", reason="Too much")

        if (kind, manner) == ("agent", "sync"):  # Once is enough, since a process is slow to start.
            (first, second), ran_there = conversations.in_another_process(resume, kind, manner, str(path))
            ran.extend(map(tuple, ran_there))
        else:
            first, second = resume(kind, manner, path)
        assert "edited" in first
        assert "Too much" in second
        assert "spent" in resume(kind, manner, path)[0]
        assert (ran, len(cards(robot))) == ([(5, "rent")], 2)

    def test_a_resume_value_approves_nothing_and_no_result_is_lost(self, ada, robot, kind, manner):
        graph = pausing(kind, InMemorySaver())
        state = invoke(manner, graph, approving(invoke(manner, graph, GO, THREAD)), THREAD)
        assert ran == []
        for card in by_amount(robot).values():
            ada.decide(card, "approve")
            state = invoke(manner, graph, approving(state), THREAD)
        assert (told(state), len(ran)) == (["Paid 50", "Paid 60"], 2)


class TestTools(conversations.WithServer):
    @pytest.fixture
    def talk(self, ada):
        def talk(tool, given, **decision):
            gate = SecondkeyMiddleware(on_state=deciding(ada, **decision))
            return told(agent_of([[("note", given)]], [tool], gate).invoke(GO))[0]

        return talk

    def test_injected_values_stay_off_the_card_and_a_command_carries_the_edit(self, talk, robot):
        def note(amount: int, runtime: ToolRuntime, state: Annotated[dict, InjectedState]):
            """Notes."""
            text = f"{amount} after {state['messages'][0].text}"
            return Command(update={"messages": [ToolMessage(text, tool_call_id=runtime.tool_call_id)]})

        assert talk(note, {"amount": 5}, args={"amount": 4}).startswith("4 after Go\n\nA reviewer edited")
        assert cards(robot)[0]["card"]["action"]["args"] == {"amount": 4}

    def test_a_tool_with_a_json_schema_as_from_mcp_shows_every_argument(self, talk, robot):
        tool = StructuredTool(name="note", description="Notes", args_schema={"type": "object"}, func=lambda **got: got)
        assert "there" in talk(tool, {"callbacks": "there"})
        assert cards(robot)[0]["card"]["action"]["args"] == {"callbacks": "there"}

    def test_a_tool_with_one_unnamed_input(self, talk):
        assert talk(Tool("note", str.upper, "Shouts"), {"text": "a"}, args={"text": "b"}).startswith("B\n")

    @pytest.mark.parametrize(("cause", "result"), [(None, "failed"), (TimeoutError(), "unknown")])
    def test_an_error_that_the_tool_itself_words(self, talk, robot, cause, result):
        def fail():
            raise ToolException("No luck") from cause

        assert (
            talk(StructuredTool.from_function(fail, name="note", description="Notes", handle_tool_error=True), {})
            == "No luck"
        )
        assert results(robot) == [result]

    def test_an_error_that_the_tool_returns(self, talk, robot):
        def note(runtime: ToolRuntime):
            """Notes."""
            return ToolMessage("No luck", tool_call_id=runtime.tool_call_id, status="error")

        assert (talk(note, {}), results(robot)) == ("No luck", ["failed"])

    def test_a_tool_that_interrupts_is_not_run_again_from_its_top(self, ada, robot):
        def ask():
            """Asks."""
            ran.append("top")
            return interrupt("Sure?")

        agent = agent_of([[("ask", {})]], [ask], SecondkeyMiddleware(on_state=deciding(ada)), saver=InMemorySaver())
        assert "spent" in told(agent.invoke(approving(agent.invoke(GO, THREAD)), THREAD))[0]
        assert (ran, results(robot)) == (["top"], ["unknown"])

    def test_a_handoff_to_the_parent_graph_is_a_success(self, ada, robot):
        def leave():
            """Leaves."""
            return Command(goto="after", graph=Command.PARENT)

        graph = StateGraph(MessagesState)
        graph.add_node("agent", agent_of([[("leave", {})]], [leave], SecondkeyMiddleware(on_state=deciding(ada))))
        graph.add_node("after", lambda _: ran.append("after")).add_edge(START, "agent").compile().invoke(GO)
        assert (ran, results(robot)) == (["after"], ["succeeded"])


class TestCompany(conversations.WithServer):
    def test_a_retry_further_out_does_not_run_the_tool_again(self, ada):
        gate, retrying = SecondkeyMiddleware(on_state=deciding(ada)), ToolRetryMiddleware(initial_delay=0)
        state = agent_of([[("pay", {"amount": 1, "text": "broken"})]], [pay], gate, retrying).invoke(GO)
        assert "spent (outcome: failed)" in told(state)[0]
        assert len(ran) == 1

    def test_langchains_own_approval_is_none(self, ada):
        gate = SecondkeyMiddleware(on_state=deciding(ada, "reject", reason="Not today"))
        asking = HumanInTheLoopMiddleware({"pay": True}, interrupt_mode="per_call")
        agent = agent_of([[PAY]], [pay], gate, asking, saver=InMemorySaver())
        assert "Not today" in told(agent.invoke(approving(agent.invoke(GO, THREAD)), THREAD))[0]
        assert ran == []

    @pytest.mark.parametrize("manner", ["sync", "async"])
    def test_what_cannot_be_gated_is_refused(self, robot, manner):
        hosted = [pay, {"type": "web_search"}]
        for agent, cause in [
            (agent_of([[PAY]], [pay], ToolRetryMiddleware(), SecondkeyMiddleware()), "last"),
            (agent_of([[PAY]], hosted, SecondkeyMiddleware()), "cannot gate 'web_search'"),
            (agent_of([[PAY]], [pay], SecondkeyMiddleware(pause=True)), "thread_id"),
        ]:
            with pytest.raises(ValueError, match=cause):
                invoke(manner, agent, GO)
        assert (ran, cards(robot)) == ([], [])
        agent = agent_of([[PAY]], hosted, SecondkeyMiddleware(exempt=["web_search", "pay"]))
        assert told(invoke(manner, agent, GO)) == ["Paid 50"]

    def test_two_threads_with_the_same_call_id_have_a_card_each(self, robot):
        agent = agent_of([[PAY]], [pay], SecondkeyMiddleware(pause=True), saver=InMemorySaver())
        for thread in ("one", "two"):
            agent.invoke(GO, {"configurable": {"thread_id": thread}})
        assert [each["card"]["run"] for each in cards(robot)] == ["one", "two"]


class TestManual(conversations.WithServer):
    def test_the_snippets_run(self, ada, robot):
        five_lines, own_graph, pause, go_on = conversations.snippets("langchain.md")
        names = {"model": Scripted(script=[[PAY]]), "pay": pay, "graph": StateGraph(MessagesState)}
        with reviewing(robot, ada, lambda _: {"decision": "approve"}):
            exec(five_lines, names)
            exec(own_graph, names)
            graph = names["graph"].add_edge(START, "tools").compile()
            assert told(graph.invoke({"messages": [names["model"].invoke("Go")]})) == ["Paid 50"]
        assert told(names["result"]) == ["Paid 50"]

        exec(pause, names | {"checkpointer": InMemorySaver()}, names)
        ada.decide(cards(robot)[2]["id"], "approve")
        exec(go_on, names)
        assert (told(names["result"]), results(robot)) == (["Paid 50"], ["succeeded"] * 3)


class TestOutages(conversations.Outages):
    @pytest.fixture
    def talk(self):
        return talking("agent", "sync")
