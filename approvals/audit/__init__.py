"""The audit log: linking events into a hash chain, and verifying, exporting and searching it.

A writer stores the digest of each event beside it, with a MAC. A worker links the digests later, so writers never wait
for each other. Read `core.audit_entries` and `chain`, then `verify` for the database and `exports` for a file.
"""
