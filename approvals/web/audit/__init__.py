"""The auditors' pages: the whole log, and one printable record for each card."""
