"""The `mcp` command, which runs the gateway in front of an MCP server."""

import asyncio
import math
import os

from secondkey_client import _settings
from secondkey_client._cli.console import Parser, command

# Some clients give up on a call after 5 s, and the tool needs a part of that.
DEFAULT_WAIT = 3.0

_NO_SDK = (
    "The gateway needs version 2.4 or later of the package mcp. Install the client with its extra: "
    "pip install './client[mcp]' in a checkout of Secondkey."
)


@command
def mcp(argv: list[str]) -> int:
    parser = Parser(
        "mcp",
        "Serves MCP on standard input and output. Starts SERVER, and forwards only the tool calls that are admitted.",
        "%(prog)s [--wait SECONDS] [--prefix TEXT] -- SERVER...",
    )
    parser.add_argument(
        "--wait",
        type=float,
        default=DEFAULT_WAIT,
        metavar="SECONDS",
        help="how long a call waits for people before the model is told to repeat it (default: %(default)g)",
    )
    parser.add_argument("--prefix", default="", metavar="TEXT", help="put before each tool's name on its card")
    given, server = parser.parse_with_program(argv, "the server's command")
    if not 0 <= given.wait < math.inf:
        parser.error("--wait must be 0 or more seconds")
    try:
        from secondkey_client._gateway.serving import serve
    except ImportError:
        raise ValueError(_NO_SDK) from None
    asyncio.run(serve(_settings.make_client(), server, _server_environment(), wait=given.wait, prefix=given.prefix))
    return 0


def _server_environment() -> dict[str, str]:
    """Returns the user's variables, without the token under its own name or any other."""
    token = os.environ.get(_settings.TOKEN, "").strip()
    return {name: value for name, value in os.environ.items() if not (token and token in value)}
