"""`secondkey-agent`: one module for each group of commands."""
