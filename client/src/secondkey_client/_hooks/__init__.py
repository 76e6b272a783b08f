"""A coding agent's hook. Each event is a process of its own, and `session_store` carries state between them."""
