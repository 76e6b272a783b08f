"""Presents cards, rules and events to people: `values` as faithful HTML, and `wording` as translated sentences."""
