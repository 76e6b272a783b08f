"""The document that an agent sends, its kinds and its lifecycle."""
