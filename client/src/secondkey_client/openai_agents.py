"""Puts Secondkey in front of the tools of an OpenAI Agents SDK agent, and of each agent that it can reach."""

import uuid
from collections.abc import Callable, Collection, Iterator
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from agents import Agent, FunctionTool, Handoff, RunContextWrapper, RunState, Tool

from secondkey_client._adapters.openai_tools import GatedTool, function_tool_of
from secondkey_client._adapters.tool_calls import PerCall, ToolCalls
from secondkey_client._client import Secondkey

__all__ = ["gate", "release_decided"]

A = TypeVar("A", bound=Agent[Any])
Conversation = str | Callable[[RunContextWrapper[Any]], str]


def gate(
    agent: A,
    client: Secondkey | None = None,
    *,
    exempt: Collection[str] = (),
    pause: bool = False,
    conversation: Conversation | None = None,
    per_call: PerCall | None = None,
    **options: Any,
) -> A:
    """Gates the agent in place, with those behind its handoffs and agent tools. `options` are those of `action`.

    exempt: names of tools that run without a card.
    pause: end the run with `interruptions` while a card is with people. It needs `conversation`.
    conversation: its id, or a function that finds the id in the run's context. By default each run is one.
    per_call: given a tool's name and arguments, returns more options.
    """
    if pause and conversation is None:
        raise ValueError("pause needs conversation, an id by which the resumed run can find its cards.")
    if _is_gated(agent):
        raise ValueError(f"The agent '{agent.name}' is gated already.")
    names = {exempt} if isinstance(exempt, str) else set(exempt)
    known = {_name(tool) for each in _ungated_from(agent) for tool in each.tools if not _is_from_mcp(tool)}
    if misspelt := sorted(names - known):
        raise ValueError(f"exempt names '{misspelt[0]}', which is not one of: {', '.join(sorted(known))}.")
    _AgentGate(ToolCalls(client, per_call, options), names, pause, conversation).cover(agent)
    return agent


async def release_decided(state: RunState[Any, Any]) -> None:
    """Lets each paused call whose card has left people go on to the gate, which runs it or tells the model why not.

    Calls under a tool's own `needs_approval` stay paused. Raises if the server cannot be asked.
    """
    context = state._context or RunContextWrapper(None)
    for paused in state.get_interruptions():
        for gated in filter(None, map(GatedTool.behind, await paused.agent.get_all_tools(context))):
            is_its_tool = gated.tool.qualified_name == paused.qualified_name
            if is_its_tool and not await gated.still_waits(context, paused.arguments or "", paused.call_id or ""):
                state.approve(paused)


class _AgentGate:
    def __init__(self, calls: ToolCalls, exempt: set[str], pause: bool, conversation: Conversation | None) -> None:
        self._calls = calls
        self._exempt = exempt
        self._pause = pause
        self._conversation = conversation
        self._run_ids: WeakKeyDictionary[RunContextWrapper[Any], str] = WeakKeyDictionary()
        self._model_tools = [function_tool_of(each) for each in calls.client.model_tools()]

    def cover(self, start: Agent[Any]) -> None:
        agents = _ungated_from(start)
        for agent in agents:
            self._check(agent, agent.tools)
        for agent in agents:
            agent.__class__ = self._gated_kind(type(agent))

    def _gated_kind(self, kind: Any) -> Any:
        """Makes a gated subclass, which also covers clones, and tools that appear later, as an MCP server's do."""

        async def get_all_tools(agent: Agent[Any], run_context: RunContextWrapper[Any]) -> list[Tool]:
            return self._offered(agent, await kind.get_all_tools(agent, run_context), run_context)

        return type(kind.__name__, (kind,), {"get_all_tools": get_all_tools, "_gated_by_secondkey": True})

    def _offered(self, agent: Agent[Any], tools: list[Tool], context: RunContextWrapper[Any]) -> list[Tool]:
        self.cover(agent)
        self._check(agent, tools)
        conversation = self._conversation_of(context)
        offered = [
            GatedTool(tool, self._calls, conversation, agent.name, self._pause).for_sdk()
            if isinstance(tool, FunctionTool) and self._needs_card(tool)
            else tool
            for tool in tools
        ]
        return [*offered, *self._model_tools] if any(map(self._needs_card, tools)) else offered

    def _needs_card(self, tool: Tool) -> bool:
        # Calling another agent does nothing by itself, and that agent's tools are gated.
        return _is_from_mcp(tool) or (_name(tool) not in self._exempt and _agent_behind(tool) is None)

    def _check(self, agent: Agent[Any], tools: list[Tool]) -> None:
        for tool in tools:
            if not isinstance(tool, FunctionTool) and self._needs_card(tool):
                raise ValueError(
                    f"Secondkey cannot gate '{_name(tool)}' of the agent '{agent.name}', since it is not a function "
                    "tool. Replace it with one, or name it in exempt to let it run ungated."
                )
        for server in agent.mcp_servers:
            if getattr(server, "max_retry_attempts", 0):
                raise ValueError(f"The MCP server '{server.name}' would repeat calls. Set its max_retry_attempts to 0.")

    def _conversation_of(self, context: RunContextWrapper[Any]) -> str:
        if self._conversation is None:
            return self._run_ids.setdefault(context, uuid.uuid4().hex)
        name = self._conversation(context) if callable(self._conversation) else self._conversation
        if not (isinstance(name, str) and name.strip()):
            raise ValueError("conversation must be, or return, text that is not blank.")
        return name


def _ungated_from(start: Agent[Any]) -> list[Agent[Any]]:
    """Lists the agents that this one can reach, up to any with a gate of its own, which covers what lies behind it."""
    if not isinstance(start, Agent):
        raise TypeError(f"Secondkey can gate an Agent, but not a {type(start).__name__}.")
    agents = [start]
    for agent in agents:
        for other in _neighbours(agent):
            if not _is_gated(other) and all(other is not each for each in agents):
                agents.append(other)
    return [each for each in agents if not _is_gated(each)]


def _neighbours(agent: Agent[Any]) -> Iterator[Any]:
    yield from filter(None, map(_agent_behind, agent.tools))
    for way in agent.handoffs:
        if not isinstance(way, Handoff):
            yield way
        elif way._agent_ref and (target := way._agent_ref()):
            yield target
        else:
            raise ValueError(f"Secondkey cannot tell where '{way.tool_name}' leads. Make it with agents.handoff().")


def _is_gated(agent: object) -> bool:
    return hasattr(agent, "_gated_by_secondkey")


def _agent_behind(tool: Tool) -> Any:
    return tool._agent_instance if isinstance(tool, FunctionTool) else None


def _is_from_mcp(tool: Tool) -> bool:
    return isinstance(tool, FunctionTool) and tool._mcp_tool_binding is not None


def _name(tool: Tool) -> str:
    return tool.qualified_name if isinstance(tool, FunctionTool) else tool.name
