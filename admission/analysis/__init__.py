"""Simulates a matrix on sample cards and past cards, and finds its mistakes. Nothing here changes a stored card."""
