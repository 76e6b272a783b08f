"""Errors, reasons, limits and the formats that every other package reads: JSON, YAML, times and patterns."""
