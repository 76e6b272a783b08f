"""The MCP server that the client connects to. It has the upstream server's name, and offers what that one offers."""

from collections.abc import Awaitable, Callable
from typing import Any

from mcp import Client, types
from mcp.server.lowlevel import Server

from secondkey_client._gateway.notifications import NotificationRelay
from secondkey_client._gateway.tools import Tools


class ProxyServer(Server[Any]):
    def __init__(self, upstream: Client, tools: Tools, relay: NotificationRelay) -> None:
        about = upstream.server_info or types.Implementation(name="secondkey", version="")
        super().__init__(
            about.name,
            version=about.version,
            title=about.title,
            description=about.description,
            website_url=about.website_url,
            icons=about.icons,
            instructions=upstream.instructions,
            on_subscriptions_listen=relay.on_listen,
        )
        self.add_notification_handler("notifications/initialized", types.NotificationParams, relay.on_initialized)
        offered = upstream.server_capabilities
        if offered.tools:
            self.add_request_handler("tools/list", types.PaginatedRequestParams, tools.on_list)
            self.add_request_handler("tools/call", types.CallToolRequestParams, tools.on_call)
        if offered.resources:
            self._pass_list("resources/list", upstream.list_resources)
            self._pass_list("resources/templates/list", upstream.list_resource_templates)
            self.add_request_handler(
                "resources/read", types.ReadResourceRequestParams, lambda _, asked: upstream.read_resource(asked.uri)
            )
        if offered.prompts:
            self._pass_list("prompts/list", upstream.list_prompts)
            self.add_request_handler(
                "prompts/get",
                types.GetPromptRequestParams,
                lambda _, asked: upstream.get_prompt(asked.name, asked.arguments),
            )
        if offered.completions:
            self.add_request_handler(
                "completion/complete",
                types.CompleteRequestParams,
                lambda _, asked: upstream.complete(
                    asked.ref, asked.argument.model_dump(), asked.context.arguments if asked.context else None
                ),
            )

    def get_capabilities(self, *args: Any, **keywords: Any) -> types.ServerCapabilities:
        """Turns off subscriptions to single resources, which the SDK would promise and the gateway does not relay."""
        capabilities = super().get_capabilities(*args, **keywords)
        if capabilities.resources:
            capabilities.resources.subscribe = False
        return capabilities

    def _pass_list(self, method: str, fetch: Callable[..., Awaitable[types.Result]]) -> None:
        self.add_request_handler(method, types.PaginatedRequestParams, lambda _, asked: fetch(cursor=asked.cursor))
