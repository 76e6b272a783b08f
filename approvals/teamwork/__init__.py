"""Working together on a card: who has it open, claims, comments, and the ready reasons for rejecting."""
