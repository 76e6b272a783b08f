"""Encrypts a connection's headers together with its name, address and environments."""

import json

from admission.admin.changes import Headers
from approvals.models import Connection
from approvals.models.sealed import Unreadable, seal, unseal


def set_headers(connection: Connection, headers: Headers) -> None:
    """Call it after the other fields are set."""
    connection.header_names = list(headers.names)
    connection.sealed_headers = seal(json.dumps({"for": _terms(connection), "values": headers.values}))


def headers_of(connection: Connection) -> Headers | None:
    """It is None if the key that encrypted them is lost, or if the row was changed behind Secondkey's back."""
    try:
        sealed = json.loads(unseal(connection.sealed_headers))
    except (Unreadable, ValueError):
        return None
    if not isinstance(sealed, dict) or sealed.get("for") != _terms(connection):
        return None
    return Headers(names=connection.header_names, values=sealed["values"])


def _terms(connection: Connection) -> list[object]:
    return [connection.name, connection.url, connection.environments, connection.header_names]
