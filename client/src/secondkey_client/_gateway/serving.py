"""Runs the gateway on standard input and output, from starting the upstream server to cleaning up."""

import asyncio
import contextlib
import signal
import sys
from collections.abc import Mapping, Sequence

import anyio
from mcp.server.lowlevel import NotificationOptions
from mcp.server.stdio import stdio_server

from secondkey_client._client import Secondkey
from secondkey_client._gateway.calls import GatedCalls
from secondkey_client._gateway.proxy import ProxyServer, Tools
from secondkey_client._gateway.upstream import NotificationRelay, started, subscribe
from secondkey_client._protocol.steps import in_thread


async def serve(
    client: Secondkey, command: Sequence[str], environment: Mapping[str, str], *, wait: float, prefix: str
) -> None:
    """Serves until the MCP client leaves or a signal comes. Raises OSError if the upstream server does not start."""
    relay = NotificationRelay()
    with anyio.CancelScope() as lifetime:
        # Windows has no such handlers.
        with contextlib.suppress(NotImplementedError):
            for number in (signal.SIGTERM, signal.SIGINT):
                asyncio.get_running_loop().add_signal_handler(number, lifetime.cancel)
        async with started(command, environment, relay.pass_on) as upstream, anyio.create_task_group() as tasks:
            await tasks.start(subscribe, upstream.client)
            calls = GatedCalls(client, upstream, wait=wait, prefix=prefix)
            try:
                await _answer(ProxyServer(upstream.client, Tools(client, upstream.client, calls), relay))
            finally:
                await calls.close()
            tasks.cancel_scope.cancel()


async def _answer(proxy: ProxyServer) -> None:
    changes = NotificationOptions(prompts_changed=True, resources_changed=True, tools_changed=True)
    # Never closed: that would wait for the thread that reads it.
    lines = open(sys.stdin.fileno(), encoding="utf-8", errors="replace", closefd=False)  # noqa: SIM115
    async with stdio_server(_Interruptible(lines)) as (read, write):
        await proxy.run(read, write, proxy.create_initialization_options(changes))


class _Interruptible(anyio.AsyncFile[str]):
    """A cancellable standard input. The SDK joins its reader's thread, so a signal would wait for the next line."""

    async def readline(self) -> str:
        try:
            return await in_thread(self.wrapped.readline, "secondkey-input", daemon=True)
        except OSError:
            return ""
