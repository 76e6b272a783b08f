"""The REST API as the client uses it: HTTP, retries, exact JSON, the card's state and the exceptions."""
