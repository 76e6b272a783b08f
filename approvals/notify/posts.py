"""Posts a webhook or a push. It imports `requests`, so import it only when there is something to send."""

import time
from collections.abc import Callable, Mapping
from datetime import timedelta
from typing import NamedTuple
from urllib.parse import urlsplit

import requests
from urllib3 import Retry
from urllib3.exceptions import InvalidHeader

from approvals.notify import addresses
from approvals.notify.channels.base import TIMEOUT, NotSent
from approvals.outbound import door
from approvals.outbound.failures import CallFailed

_LONGEST_RETRY_AFTER = timedelta(days=1)


class Answer(NamedTuple):
    status: int
    retry_after: timedelta | None


def post(
    url: str, body: bytes, headers: Mapping[str, str], reachable: Callable[[str], list[str]] = addresses.reachable
) -> Answer:
    """Raises `NotSent` unless a status and headers come within `TIMEOUT`. The body is never read."""
    deadline, (host, port) = time.monotonic() + TIMEOUT.total_seconds(), addresses.host_and_port(url)
    # This encodes the path, and turns a password in the address into a header.
    prepared = requests.Request("POST", url, data=body, headers=headers).prepare()
    sent = {name: str(value) for name, value in prepared.headers.items()}
    request = door.Request("POST", urlsplit(url).scheme, host, port, prepared.path_url, sent, body)
    try:
        with door.exchange(request, reachable(host), deadline) as response:
            return Answer(response.status, _retry_after(response.getheader("Retry-After", "")))
    except CallFailed as failure:
        raise NotSent(str(failure)) from None


def _retry_after(header: str) -> timedelta | None:
    try:
        return timedelta(seconds=min(Retry().parse_retry_after(header), _LONGEST_RETRY_AFTER.total_seconds()))
    except (InvalidHeader, ValueError, OverflowError):
        return None
