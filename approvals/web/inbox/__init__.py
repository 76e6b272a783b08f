"""The inbox, bulk decisions, and the pages that are reached from the inbox."""
