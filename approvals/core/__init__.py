"""What every subject builds on: transactions, events, the policy in force, keys, and lookups of people."""
