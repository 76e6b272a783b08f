"""Starts the MCP server behind the gateway, relays its notifications, and notices when it ends."""

import contextlib
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import anyio
from anyio.abc import TaskStatus
from mcp import Client, MCPError, StdioServerParameters, types
from mcp.client.session import MessageHandlerFnT
from mcp.client.stdio import stdio_client
from mcp.client.subscriptions import ListenNotSupportedError, SubscriptionLost
from mcp.server.context import ServerRequestContext
from mcp.server.session import ServerSession
from mcp.server.subscriptions import (
    InMemorySubscriptionBus,
    ListenHandler,
    PromptsListChanged,
    ResourcesListChanged,
    ServerEvent,
    ToolsListChanged,
)
from mcp.shared.message import SessionMessage

_EVENTS: dict[type[Any], ServerEvent] = {
    types.ToolListChangedNotification: ToolsListChanged(),
    types.PromptListChangedNotification: PromptsListChanged(),
    types.ResourceListChangedNotification: ResourcesListChanged(),
}


@dataclass(frozen=True)
class Upstream:
    client: Client
    ended: anyio.Event


@contextlib.asynccontextmanager
async def started(
    command: Sequence[str], environment: Mapping[str, str], on_message: MessageHandlerFnT
) -> AsyncIterator[Upstream]:
    ended = anyio.Event()
    program = StdioServerParameters(command=command[0], args=list(command[1:]), env=dict(environment))
    # Caching and checking results are left to the real client. A failed check here would hide that a tool ran.
    client = Client(_watched(program, ended), message_handler=on_message, cache=None, validate_tool_results=False)
    async with contextlib.AsyncExitStack() as stack:
        try:
            await stack.enter_async_context(client)
        except OSError as error:
            raise OSError(f"Cannot start '{command[0]}': {error.strerror or error}.") from None
        except Exception:
            raise OSError(f"'{command[0]}' did not answer as an MCP server on standard output.") from None
        yield Upstream(client, ended)


@contextlib.asynccontextmanager
async def _watched(program: StdioServerParameters, ended: anyio.Event) -> AsyncIterator[Any]:
    """Sets `ended` when the server stops. The SDK raises the same error for an unsent call as for one cut off."""
    sender, receiver = anyio.create_memory_object_stream[SessionMessage | Exception]()

    async def relay() -> None:
        with sender, contextlib.suppress(anyio.ClosedResourceError, anyio.BrokenResourceError):
            async for message in read:
                await sender.send(message)
        ended.set()

    with sender, receiver:
        async with stdio_client(program) as (read, write), anyio.create_task_group() as tasks:
            tasks.start_soon(relay)
            yield receiver, write
            tasks.cancel_scope.cancel()


class NotificationRelay:
    """Relays list-changed notifications. Since protocol version 2026-07-28 they need a subscription."""

    def __init__(self) -> None:
        self._bus = InMemorySubscriptionBus()
        self._older_client: ServerSession | None = None
        self.on_listen = ListenHandler(self._bus)

    async def on_initialized(self, context: ServerRequestContext[Any], _params: types.NotificationParams) -> None:
        self._older_client = context.session

    async def pass_on(self, message: object) -> None:
        if event := _EVENTS.get(type(message)):
            await self._bus.publish(event)
            if self._older_client:
                # A new one, without the id of the gateway's own subscription.
                kind: type[Any] = type(message)
                await self._older_client.send_notification(kind())


async def subscribe(upstream: Client, *, task_status: TaskStatus[None] = anyio.TASK_STATUS_IGNORED) -> None:
    """Keeps the subscription open. The SDK hands each notification to the client's message handler as well."""
    listening = upstream.listen(tools_list_changed=True, prompts_list_changed=True, resources_list_changed=True)
    with contextlib.suppress(ListenNotSupportedError, SubscriptionLost, MCPError):
        async with contextlib.AsyncExitStack() as stack:
            try:
                events = await stack.enter_async_context(listening)
            finally:
                task_status.started()
            async for _event in events:
                pass
