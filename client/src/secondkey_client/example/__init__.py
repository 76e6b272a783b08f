"""An example agent that needs no model. Run it with `python -m secondkey_client.example`."""
