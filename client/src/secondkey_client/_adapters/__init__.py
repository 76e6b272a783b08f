"""The private parts of the adapters for agent frameworks."""
