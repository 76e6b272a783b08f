"""The REST API. Each view parses, calls one service and renders."""
