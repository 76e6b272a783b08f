"""All that relies on Django's internals or on one database: prepared queries, the row writer, locks and outages."""
