"""Statistics on past cards, and the changes to rules that they suggest."""
