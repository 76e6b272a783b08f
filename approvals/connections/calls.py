"""Calls the service behind a connection."""

import time
from dataclasses import dataclass

from admission.base.reasons import gettext_noop as _

SECONDS = 4


class CallFailed(Exception):
    """Its text is a sentence that is marked for translation. Agents read it, so it quotes no address or answer."""


@dataclass(frozen=True)
class Endpoint:
    url: str


def endpoint(name: str, environment: str) -> Endpoint:
    """Reads a connection from the database. Raises `CallFailed` unless it serves this environment."""
    raise CallFailed(_("There is no such connection."))


def deadline() -> float:
    return time.monotonic() + SECONDS


def get(endpoint: Endpoint, path: str, deadline: float) -> bytes:
    """Returns the body of a 2xx answer, or raises `CallFailed`. It does not use the database."""
    raise CallFailed(_("There is no such connection."))
