"""The channels. Each chooses the receivers of an event, composes a message and sends it. None stores anything."""
