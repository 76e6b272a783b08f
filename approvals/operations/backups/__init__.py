"""Backing up, restoring, and moving to PostgreSQL. `archive` is the file format. `invalidation` ends each restore."""
