"""Reads and changes cards. A change starts in `services`, is locked by `transitions` and written by `storage`."""
