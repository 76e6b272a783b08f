"""The only writers. Each locks what it needs, asks `admission`, and stores the answer in one transaction."""
