"""Backing up, restoring, and moving to PostgreSQL. `archive` is the file, and `voiding` what every restore ends in."""
