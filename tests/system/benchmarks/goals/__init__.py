"""The main table: Secondkey at both sizes and Primary Path, taking turns at the same work."""
