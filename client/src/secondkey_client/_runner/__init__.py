"""Runs and supervises the program of `secondkey-agent run`."""
