"""Guards against server-side request forgery, when a webhook's address is saved and again at every connection."""

import time
from urllib.parse import urlsplit

from django.conf import settings

from admission.base.reasons import gettext_noop as _
from approvals.notify.channels.base import TIMEOUT, NotSent
from approvals.outbound import hosts
from approvals.outbound.failures import CallFailed

_MALFORMED = _("Give a whole address, such as https://example.com/hook.")
_PRIVATE = _(
    "The address is private, or otherwise not on the public internet. "
    "To allow it, list its host or network in SECONDKEY_WEBHOOK_PRIVATE_HOSTS."
)
_IN_THE_CLEAR = _(
    "Messages, and any password or token in the address, would cross the internet unencrypted. Use https://, "
    "or list the host in SECONDKEY_WEBHOOK_PRIVATE_HOSTS if the way to it is safe."
)


def check(url: str) -> None:
    """Raises `NotSent` unless a webhook may have this address. It connects to nothing."""
    host, _port = host_and_port(url)
    ips = reachable(host)
    if urlsplit(url).scheme == "http" and not (_is_listed_name(host) or all(map(_is_in_listed_network, ips))):
        raise NotSent(_IN_THE_CLEAR)


def host_and_port(url: str) -> tuple[str, int]:
    """Parses the address as the HTTP library will."""
    import requests

    try:
        parts = urlsplit(requests.Request("POST", url).prepare().url or "")
        is_plain = url.isprintable() and " " not in url and "\\" not in url
        if is_plain and parts.scheme in hosts.PORTS and parts.hostname and urlsplit(url).port != 0:
            return parts.hostname, parts.port or hosts.PORTS[parts.scheme]
    except ValueError:
        pass
    raise NotSent(_MALFORMED)


def origin(url: str) -> str:
    """Returns the part of an address that may be shown. The rest can contain a token."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"


def reachable(host: str) -> list[str]:
    """Returns the host's allowed IP addresses. Connect to these and not to the name, whose answer may change."""
    try:
        ips = hosts.resolve(host, time.monotonic() + TIMEOUT.total_seconds())
    except CallFailed as failure:
        raise NotSent(str(failure)) from None
    if allowed := [ip for ip in ips if _is_listed_name(host) or _is_in_listed_network(ip) or hosts.is_public(ip)]:
        return allowed
    raise NotSent(_PRIVATE)


def _is_listed_name(host: str) -> bool:
    return host.lower().removesuffix(".") in settings.WEBHOOK_PRIVATE_HOSTS


def _is_in_listed_network(text: str) -> bool:
    return any(hosts.unmapped(text) in network for network in settings.WEBHOOK_PRIVATE_NETWORKS)
