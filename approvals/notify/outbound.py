"""Sends a webhook's HTTP request. It imports `requests`, so import it only when there is something to send.

Requests go straight to an adapter. A session would take proxies and credentials from the environment, and read the
body of a redirect. The adapter of requests-hardened has no list of exceptions and no deadline, so `addresses` uses
only its filter.
"""

import socket
import ssl
import threading
import time
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from datetime import timedelta
from functools import cache
from typing import Any, NamedTuple

import certifi
import requests
from requests.adapters import HTTPAdapter
from urllib3 import HTTPConnectionPool, HTTPSConnectionPool, Retry
from urllib3.connection import HTTPConnection, HTTPSConnection
from urllib3.exceptions import HTTPError, InvalidHeader

from admission.base.reasons import gettext_noop as _
from approvals.notify import addresses, time_limit
from approvals.notify.channels.base import TIMEOUT, NotSent

_LONGEST_RETRY_AFTER = timedelta(days=1)
_TLS_FAILED = _("TLS failed. Its certificate may be expired, for another name, or from an unknown authority.")
_BROKEN = _("The connection broke, or the answer was not HTTP.")


class Answer(NamedTuple):
    status: int
    retry_after: timedelta | None


def post(url: str, body: bytes, headers: Mapping[str, str]) -> Answer:
    """Raises `NotSent` unless a status and headers come within `TIMEOUT`. The body is never read."""
    attempt = _Attempt(*addresses.host_and_port(url))
    request = requests.Request("POST", url, data=body, headers={"User-Agent": "Secondkey", **headers}).prepare()
    try:
        with attempt, _Adapter(attempt).send(request, stream=True, timeout=TIMEOUT.total_seconds()) as response:
            answer = Answer(response.status_code, _retry_after(response.headers.get("Retry-After", "")))
    except (OSError, HTTPError) as error:
        # Never the library's own text, which quotes the address.
        cause = _TLS_FAILED if isinstance(error, requests.exceptions.SSLError) else _BROKEN
        raise NotSent(time_limit.TOO_SLOW if attempt.is_overdue else cause) from None
    # Headers that were cut off can look complete.
    if attempt.is_overdue:
        raise NotSent(time_limit.TOO_SLOW)
    return answer


class _Attempt(ExitStack):
    """Opens one connection to an allowed address, and cuts it at the deadline."""

    def __init__(self, host: str, port: int) -> None:
        super().__init__()
        self.host, self.port = host, port
        self._deadline = time.monotonic() + TIMEOUT.total_seconds()

    @property
    def is_overdue(self) -> bool:
        return time.monotonic() >= self._deadline

    def open(self) -> socket.socket:
        allowed = addresses.reachable(self.host, self.port)
        for tried, address in enumerate(allowed):
            share = self._seconds_left() / (len(allowed) - tried)
            with suppress(OSError):
                return self._cut_at_deadline(socket.create_connection((address, self.port), share))
        raise NotSent(_("No connection could be made."))

    def _cut_at_deadline(self, connection: socket.socket) -> socket.socket:
        connection.settimeout(TIMEOUT.total_seconds())
        sockets = time_limit.Sockets()
        sockets.add(connection)
        self.callback(sockets.cut)
        timer = threading.Timer(self._seconds_left(), sockets.cut)
        timer.daemon = True
        timer.start()
        self.callback(timer.join)
        self.callback(timer.cancel)
        return connection

    def _seconds_left(self) -> float:
        return max(self._deadline - time.monotonic(), 0.001)


class _GuardedConnection(HTTPConnection):
    def __init__(self, *args: Any, attempt: _Attempt, **options: Any) -> None:
        super().__init__(*args, **options)
        self._attempt = attempt

    def _new_conn(self) -> socket.socket:
        return self._attempt.open()


class _GuardedHTTPSConnection(_GuardedConnection, HTTPSConnection):
    pass


class _Adapter(HTTPAdapter):
    def __init__(self, attempt: _Attempt) -> None:
        super().__init__()
        self._attempt = attempt

    def get_connection_with_tls_context(self, request: Any, *args: Any, **options: Any) -> HTTPConnectionPool:
        attempt, pool = self._attempt, HTTPConnectionPool(self._attempt.host, self._attempt.port, attempt=self._attempt)
        pool.ConnectionCls = _GuardedConnection
        if request.url.startswith("https:"):
            pool = HTTPSConnectionPool(attempt.host, attempt.port, attempt=attempt, ssl_context=_tls_context())
            pool.ConnectionCls = _GuardedHTTPSConnection
        return attempt.enter_context(pool)

    def cert_verify(self, *args: Any, **options: Any) -> None:
        """Does nothing: `_tls_context` verifies, and this would only load the authorities again for every message."""


@cache
def _tls_context() -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_default_certs()
    context.load_verify_locations(certifi.where())
    return context


def _retry_after(header: str) -> timedelta | None:
    try:
        return timedelta(seconds=min(Retry().parse_retry_after(header), _LONGEST_RETRY_AFTER.total_seconds()))
    except (InvalidHeader, ValueError, OverflowError):
        return None
