"""Lists and routes the tools that the model sees: the upstream server's, which are gated, and Secondkey's own two."""

import re
from typing import Any

from mcp import Client, types
from mcp.server.context import ServerRequestContext

from secondkey_client._client import Secondkey
from secondkey_client._flow.model_tools import OBSERVE, REVISE
from secondkey_client._gateway.calls import GatedCalls, text_result

# Refusals name Secondkey's tools, so in a clash the server's gives way. So does one that it would then clash with.
_ESCAPE = "upstream_"
_CLASHING = re.compile(f"({_ESCAPE})*({REVISE}|{OBSERVE})")


class Tools:
    def __init__(self, client: Secondkey, upstream: Client, calls: GatedCalls) -> None:
        self._own = {tool.name: tool for tool in client.model_tools()}
        self._upstream = upstream
        self._calls = calls

    async def on_list(
        self, _context: ServerRequestContext[Any], params: types.PaginatedRequestParams | None
    ) -> types.ListToolsResult:
        cursor = params.cursor if params else None
        page = await self._upstream.list_tools(cursor=cursor)
        for tool in page.tools:
            if _CLASHING.fullmatch(tool.name):
                tool.name = _ESCAPE + tool.name
        # On the first page, since some clients read no other.
        if cursor is None:
            page.tools += [
                types.Tool(name=tool.name, description=tool.description, input_schema=tool.schema)
                for tool in self._own.values()
            ]
        return page

    async def on_call(
        self, context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        """Forwards only the name and the arguments, since a reviewer sees nothing else."""
        name, args = params.name, params.arguments or {}
        if own := self._own.get(name):
            return text_result(await own.acall(args))
        if _CLASHING.fullmatch(name):
            name = name.removeprefix(_ESCAPE)
        return await self._calls.call(name, args, context.session.report_progress)
