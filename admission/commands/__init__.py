"""What each command does to a card. Only the engine and `permissions` import these modules."""
