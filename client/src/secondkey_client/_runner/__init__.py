"""The work of `secondkey-agent run`."""
