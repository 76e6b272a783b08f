"""The keys that sign receipts."""

import secrets

from django.db import models
from django.utils import timezone


def new_salt() -> str:
    return secrets.token_hex(32)


class ReceiptKey(models.Model):
    """The key is derived from this salt and the secret key, so the database alone holds no private key."""

    salt = models.CharField(max_length=64, default=new_salt)
    created_at = models.DateTimeField(default=timezone.now)
    published_until = models.DateTimeField(null=True)
    """Null for the one that signs."""
