"""Past cards: searched, filtered and exported."""
