"""Starts the MCP server behind the gateway, and notices when it ends."""

import contextlib
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import anyio
from mcp import Client, StdioServerParameters
from mcp.client.session import MessageHandlerFnT
from mcp.client.stdio import stdio_client
from mcp.shared.message import SessionMessage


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
