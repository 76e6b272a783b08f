"""Connections: the services that Secondkey may call, with their addresses and secrets."""
