"""Reads and checks the operator's settings, and configures Django, the databases and the log."""
