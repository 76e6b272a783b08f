"""Secrets that must be read again are stored encrypted, under a key that the database does not hold."""

from base64 import urlsafe_b64encode

from cryptography.fernet import Fernet, InvalidToken
from django.db import models

from approvals.config import signing


class SealedField(models.TextField):
    """Holds what `seal` returns. Reading a row decrypts nothing, so a lost key breaks only what needs the secret."""


class Unreadable(Exception):
    def __init__(self) -> None:
        super().__init__("It was encrypted under another secret key. Enter it again.")


def seal(secret: str) -> str:
    return _cipher().encrypt(secret.encode()).decode()


def unseal(sealed: str, old_key: str | None = None) -> str:
    try:
        return _cipher(old_key).decrypt(sealed).decode()
    except InvalidToken:
        raise Unreadable from None


def _cipher(old_key: str | None = None) -> Fernet:
    return Fernet(urlsafe_b64encode(signing.derive_key("sealed", old_key=old_key)))
