"""The REST API. `handler` routes a call, and each view parses it, calls one service and renders the result."""
