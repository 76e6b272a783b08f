"""Guards against server-side request forgery, when a webhook's address is saved and again at every connection."""

import socket
import threading
from concurrent.futures import Future
from ipaddress import IPv4Address, IPv6Address, ip_address
from urllib.parse import urlsplit

from django.conf import settings

from admission.base.reasons import gettext_noop as _
from approvals.notify.channels.base import TIMEOUT, NotSent

_PORTS = {"http": 80, "https": 443}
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
    host, port = host_and_port(url)
    ips = reachable(host, port)
    if urlsplit(url).scheme == "http" and not (_is_listed_name(host) or all(map(_is_in_listed_network, ips))):
        raise NotSent(_IN_THE_CLEAR)


def host_and_port(url: str) -> tuple[str, int]:
    """Parses the address as the HTTP library will."""
    import requests

    try:
        parts = urlsplit(requests.Request("POST", url).prepare().url or "")
        is_plain = url.isprintable() and " " not in url and "\\" not in url
        if is_plain and parts.scheme in _PORTS and parts.hostname and urlsplit(url).port != 0:
            return parts.hostname, parts.port or _PORTS[parts.scheme]
    except ValueError:
        pass
    raise NotSent(_MALFORMED)


def origin(url: str) -> str:
    """Returns the part of an address that may be shown. The rest can contain a token."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"


def reachable(host: str, port: int) -> list[str]:
    """Returns the host's allowed IP addresses. Connect to these and not to the name, whose answer may change."""
    ips = _resolve(host, port)
    if allowed := [each for each in ips if _is_listed_name(host) or _is_in_listed_network(each) or _is_public(each)]:
        return allowed
    raise NotSent(_PRIVATE)


def _is_listed_name(host: str) -> bool:
    return host.lower().removesuffix(".") in settings.WEBHOOK_PRIVATE_HOSTS


def _is_in_listed_network(text: str) -> bool:
    return any(_unmapped(text) in network for network in settings.WEBHOOK_PRIVATE_NETWORKS)


def _unmapped(text: str) -> IPv4Address | IPv6Address:
    address = ip_address(text)
    return (address.ipv4_mapped or address) if isinstance(address, IPv6Address) else address


def _is_public(text: str) -> bool:
    from requests_hardened.ip_filter import InvalidIPAddress, get_ip_address

    address = _unmapped(text)
    try:
        get_ip_address(str(address), 0, allow_loopback=False)
    except (InvalidIPAddress, OSError):
        return False
    # The library lets these two kinds through.
    return not (address.is_reserved or (isinstance(address, IPv6Address) and address.is_site_local))


def _resolve(host: str, port: int) -> list[str]:
    """Asks the DNS in a thread of its own, since `getaddrinfo` takes no timeout."""
    answer: Future[list[str]] = Future()

    def look_up() -> None:
        try:
            answer.set_result([str(each[4][0]) for each in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)])
        except (OSError, ValueError) as error:
            answer.set_exception(error)

    threading.Thread(target=look_up, name="resolver", daemon=True).start()
    try:
        return answer.result(TIMEOUT.total_seconds())
    except (OSError, ValueError):
        raise NotSent(_("The host's name cannot be resolved.")) from None
