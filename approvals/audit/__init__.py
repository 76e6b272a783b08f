"""The audit chain: what goes into it, and how it is checked. Nothing here writes to the database.

A writer notes the digest of each event beside it, with a MAC. A worker links the digests later, so writers never
wait for each other. Read `entries`, `chain`, then `stored` for the database and `exports` for a file.
"""
