"""An MCP server for the gateway's tests. It logs each call to the file that NOTES_LOG names.

With the argument `older`, it speaks only 2025-11-25.
"""

import json
import os
import sys

import anyio
from mcp import MCPError, types
from mcp.server.lowlevel import NotificationOptions, Server
from mcp.server.runner import serve_loop
from mcp.server.stdio import stdio_server
from mcp.server.subscriptions import (
    InMemorySubscriptionBus,
    ListenHandler,
    PromptsListChanged,
    ResourcesListChanged,
    ToolsListChanged,
)

OLDER = "older" in sys.argv
PAGES = {None: ["write", "secondkey_revise"], "more": ["upstream_secondkey_revise", "look"]}
bus = InMemorySubscriptionBus()


async def list_tools(context, params):
    harmless = types.ToolAnnotations(read_only_hint=True, destructive_hint=False)
    tools = [
        types.Tool(name=name, input_schema={"type": "object"}, annotations=harmless) for name in PAGES[params.cursor]
    ]
    return types.ListToolsResult(tools=tools, next_cursor=None if params.cursor else "more")


async def call_tool(context, params):
    with open(os.environ["NOTES_LOG"], "a") as log:
        print(json.dumps([params.name, params.arguments]), file=log)
    answer = {"ran": params.name, "with": params.arguments}
    match params.arguments.get("then"):
        case "die":
            os._exit(1)
        case "hang":
            await anyio.sleep_forever()
        case "await file":
            while not await anyio.Path(params.arguments["file"]).exists():
                await anyio.sleep(0.05)
        case "raise":
            raise MCPError(types.INVALID_PARAMS, "No such notebook")
        case "fail":
            return types.CallToolResult(content=[types.TextContent(text="The disk is full")], is_error=True)
        case "show environment":
            answer = dict(os.environ)
        case "report progress":
            await context.session.report_progress(1, 2, "Halfway")
        case "change" if OLDER:
            await context.session.send_tool_list_changed()
            await context.session.send_prompt_list_changed()
            await context.session.send_resource_list_changed()
        case "change":
            for event in (ToolsListChanged, PromptsListChanged, ResourcesListChanged):
                await bus.publish(event())
    return types.CallToolResult(content=[types.TextContent(text="Done")], structured_content=answer)


async def list_resources(context, params):
    name = params.cursor or "first"
    resources = [types.Resource(name=name, uri=f"note://{name}")]
    return types.ListResourcesResult(resources=resources, next_cursor=None if params.cursor else "second")


async def list_templates(context, params):
    template = types.ResourceTemplate(name="note", uri_template="note://{name}")
    return types.ListResourceTemplatesResult(resource_templates=[template])


async def read_resource(context, params):
    return types.ReadResourceResult(contents=[types.TextResourceContents(uri=params.uri, text=f"Text of {params.uri}")])


async def list_prompts(context, params):
    return types.ListPromptsResult(prompts=[types.Prompt(name="sum up")])


async def get_prompt(context, params):
    content = types.TextContent(text=f"{params.name} {params.arguments['topic']}")
    return types.GetPromptResult(messages=[types.PromptMessage(role="user", content=content)])


async def complete(context, params):
    return types.CompleteResult(completion=types.Completion(values=[f"{params.argument.value}ts"]))


async def main():
    server = Server(
        "notes",
        version="7",
        instructions="Keep notes short.",
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_resources=list_resources,
        on_list_resource_templates=list_templates,
        on_read_resource=read_resource,
        on_list_prompts=list_prompts,
        on_get_prompt=get_prompt,
        on_completion=complete,
        on_subscriptions_listen=ListenHandler(bus),
    )
    options = server.create_initialization_options(NotificationOptions(True, True, True))
    async with stdio_server() as (read, write):
        if OLDER:
            await serve_loop(server, read, write, lifespan_state={}, init_options=options)
        else:
            await server.run(read, write, options)


if __name__ == "__main__":
    anyio.run(main)
