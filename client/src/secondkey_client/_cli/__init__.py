"""The `secondkey-agent` program, with one module for each group of commands."""
