"""Reads that are worth a name. Nothing here writes."""
