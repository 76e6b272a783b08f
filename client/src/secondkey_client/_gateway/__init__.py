"""An MCP server that stands in front of another, and gates its tool calls. Needs the extra `mcp`."""
