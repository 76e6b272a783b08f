"""Model fields that take less room than Django's own, for the audit chain, which has a row for every event."""

from typing import Any

from django.db import models


class HexField(models.Field):
    """A hash that is hexadecimal text in Python and bytes in the database, where it takes half the room."""

    def get_internal_type(self) -> str:
        return "BinaryField"

    def get_prep_value(self, value: str) -> bytes:
        return bytes.fromhex(value)

    def from_db_value(self, value: Any, *_context: Any) -> Any:
        # SQLite lets a forger store another type. That is passed on, so that `audit verify` names the record.
        return value.hex() if isinstance(value, bytes) else value


class RowIdField(models.BigIntegerField):
    """A 64-bit primary key. Declared as `integer`, it is SQLite's own row id and needs no index."""

    def db_type(self, connection: Any) -> str | None:
        return "integer" if connection.vendor == "sqlite" else super().db_type(connection)
