"""Drafts, published versions and backtests of the matrix."""
