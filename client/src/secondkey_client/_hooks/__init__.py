"""A coding agent's hook. Each event is a process of its own, and `memory` carries what the next must know."""
