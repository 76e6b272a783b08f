"""Puts Secondkey in front of the tools of a LangChain agent, or of a LangGraph tool node."""

import functools
import uuid
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, TypeVar

from langchain.agents.middleware import AgentMiddleware, ModelRequest
from langchain_core.messages import ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool
from langgraph.prebuilt.tool_node import ToolCallRequest, ToolNode
from langgraph.runtime import Runtime

from secondkey_client._adapters.langchain_tools import GatedCall, not_run, pause_for, structured_tool_of
from secondkey_client._adapters.tool_calls import PerCall, ToolCalls
from secondkey_client._client import Secondkey

__all__ = ["SecondkeyMiddleware"]

T = TypeVar("T")


class SecondkeyMiddleware(AgentMiddleware[Any, Any, Any]):
    """Gates each tool call. List it last among an agent's middleware. `options` are those of `action`.

    exempt: names of tools that run without a card.
    pause: interrupt the graph while a card is with people. It needs a checkpointer and a `thread_id`.
    per_call: given a tool's name and arguments, returns more options.
    """

    def __init__(
        self,
        client: Secondkey | None = None,
        *,
        exempt: Collection[str] = (),
        pause: bool = False,
        per_call: PerCall | None = None,
        **options: Any,
    ) -> None:
        self._calls = ToolCalls(client, per_call, options)
        self._exempt = {exempt} if isinstance(exempt, str) else set(exempt)
        self._pause = pause
        self._offered: set[str] = set()
        self._own_id = uuid.uuid4().hex
        self.tools = [structured_tool_of(each) for each in self._calls.client.model_tools()]

    def tool_node(self, tools: Sequence[BaseTool | Callable[..., Any]], **node_options: Any) -> ToolNode:
        """Returns a gated `ToolNode` for a graph of your own. Bind `[*tools, *self.tools]` to the model."""
        wrappers: dict[str, Any] = {"wrap_tool_call": self.wrap_tool_call, "awrap_tool_call": self.awrap_tool_call}
        node = (_PausingNode if self._pause else ToolNode)([*tools, *self.tools], **wrappers, **node_options)
        self._check_spelling(node.tools_by_name)
        if isinstance(node, _PausingNode):
            node.submitting = ToolNode(
                list(node.tools_by_name.values()),
                messages_key=node_options.get("messages_key", "messages"),
                handle_tool_errors=True,  # The run that follows meets the same fault, and can tell the model.
                wrap_tool_call=self._submit,
                awrap_tool_call=self._asubmit,
            )
        return node

    def wrap_model_call(self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], T]) -> T:
        for tool in request.tools:
            name = tool.name if isinstance(tool, BaseTool) else _name_of_hosted(tool)
            if not isinstance(tool, BaseTool) and name not in self._exempt:
                raise ValueError(
                    f"Secondkey cannot gate '{name}', since the model's provider runs it. "
                    "Replace it with a tool of your own, or name it in exempt to let it run ungated."
                )
            self._offered.add(name)
        return handler(request)

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[T]]
    ) -> T:
        return await self.wrap_model_call(request, handler)

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], T]) -> T:
        # Middleware further in could swap the tool for one without a gate.
        if handler.__module__ != ToolNode.__module__:
            raise ValueError("List SecondkeyMiddleware last, so that nothing can change a call after the gate.")
        self._check_spelling(tool.name for tool in request.runtime.tools)
        call = self._gated(request)
        return handler(call.to_run() if call else request)

    async def awrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[T]]) -> T:
        return await self.wrap_tool_call(request, handler)

    def _submit(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], T]) -> T | ToolMessage:
        call = self._gated(request)
        return handler(call.to_submit()) if call else not_run(request, "")

    async def _asubmit(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[T]]
    ) -> T | ToolMessage:
        call = self._gated(request)
        return await handler(call.to_submit()) if call else not_run(request, "")

    def _gated(self, request: ToolCallRequest) -> GatedCall | None:
        """Returns None for a call that needs no card. The node itself refuses a tool that does not exist."""
        tool = request.tool
        if tool is None or tool.name in self._exempt or any(tool is each for each in self.tools):
            return None
        conversation, call_id = self._conversation_and_call_id(request)
        options: dict[str, Any] = {"timeout": 0, "keep_open": True} if self._pause else {}
        action = functools.partial(self._calls.action, tool.name, conversation=conversation, call_id=call_id, **options)
        return GatedCall(request, tool, action, self._pause)

    def _conversation_and_call_id(self, request: ToolCallRequest) -> tuple[str, str]:
        call_id = request.tool_call["id"] or uuid.uuid4().hex
        if (thread := request.runtime.config.get("configurable", {}).get("thread_id")) is not None:
            return str(thread), call_id
        if self._pause:
            raise ValueError("pause needs a checkpointer and a thread_id, by which the resumed run finds its cards.")
        if opening := _first_message_id(request.state):
            return opening, call_id
        # Nothing tells this conversation from the next, whose model may use the same call ids.
        return self._own_id, uuid.uuid4().hex

    def _check_spelling(self, registered: Iterable[str]) -> None:
        known = self._offered.union(registered)
        if misspelt := sorted(self._exempt - known):
            raise ValueError(f"exempt names '{misspelt[0]}', which is not one of: {', '.join(sorted(known))}.")


class _PausingNode(ToolNode):
    """Pauses before any of its calls runs. A resumed node starts again, and would lose the results so far."""

    submitting: ToolNode

    def _func(self, input: Any, config: RunnableConfig, runtime: Runtime) -> Any:
        _pause_if_waiting(self.submitting._func(input, config, runtime))
        return super()._func(input, config, runtime)

    async def _afunc(self, input: Any, config: RunnableConfig, runtime: Runtime) -> Any:
        _pause_if_waiting(await self.submitting._afunc(input, config, runtime))
        return await super()._afunc(input, config, runtime)


def _pause_if_waiting(answers: list[ToolMessage] | dict[str, list[ToolMessage]]) -> None:
    messages = next(iter(answers.values())) if isinstance(answers, dict) else answers
    if waiting := [each.artifact for each in messages if each.artifact and each.artifact.next == "wait"]:
        pause_for(waiting)


def _first_message_id(state: Any) -> str | None:
    messages = state.get("messages") if isinstance(state, Mapping) else getattr(state, "messages", state)
    return getattr(messages[0], "id", None) if isinstance(messages, list) and messages else None


def _name_of_hosted(tool: Mapping[str, Any]) -> str:
    return str(tool.get("name") or tool.get("type") or next(iter(tool), ""))
