"""The rules for accounts: roles, credentials, sign-ins, and what an identity provider's claims grant."""
