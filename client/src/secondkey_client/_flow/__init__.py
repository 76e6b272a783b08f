"""Takes one call from submission through approval to the report of its outcome. It does no I/O of its own."""
