"""A card's page, and the forms with which people decide on it."""
