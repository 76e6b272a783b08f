"""The page of a run, on which its waiting cards are compared and decided in one act."""
