"""What is stored of a card, its events, and the facts that a command needs."""
