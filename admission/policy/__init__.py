"""The matrix, and what it requires of a card before time and history are considered."""
