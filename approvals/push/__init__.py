"""Web Push, as a channel of the notices. Nothing here runs until a person turns it on in a browser."""
