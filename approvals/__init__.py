"""The Django app: it stores what `admission` decides, and serves it to agents and people."""
