"""Edits and merges the YAML text of a matrix, and keeps its comments and layout."""
