"""Lays many cards of one tool side by side: what they share stands once, and what differs is in each one's row."""
