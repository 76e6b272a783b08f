"""The channels: what each tells, to whom, and how it sends. Nothing here writes to the database."""
