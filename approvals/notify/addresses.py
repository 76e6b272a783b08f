"""Where an outbound request may go. The same check runs when an address is saved and at every connection."""

import socket
import threading
from concurrent.futures import Future
from ipaddress import IPv6Address, ip_address
from urllib.parse import urlsplit

from django.conf import settings

from admission.reasons import gettext_noop as _
from approvals.notify.channel import TIMEOUT, NotSent

_PORTS = {"http": 80, "https": 443}
_MALFORMED = _("Give a whole address, such as https://example.com/hook.")
_PRIVATE = _(
    "The address is private, or otherwise not on the public internet. "
    "To allow it, list its host or network in SECONDKEY_WEBHOOK_PRIVATE_HOSTS."
)


def check(url: str) -> None:
    """Raises `NotSent`. It connects to nothing."""
    reachable(*host_and_port(url))


def host_and_port(url: str) -> tuple[str, int]:
    """As the HTTP library will read them."""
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
    """What may be shown of an address. The rest can hold a token."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"


def reachable(host: str, port: int) -> list[str]:
    """The host's IP addresses that are allowed. Connect to these and not to the name, whose answer may change."""
    found = _resolve(host, port)
    is_listed = host.lower().removesuffix(".") in settings.WEBHOOK_PRIVATE_HOSTS
    if allowed := [each for each in found if is_listed or _is_allowed(each)]:
        return allowed
    raise NotSent(_PRIVATE)


def _is_allowed(text: str) -> bool:
    from requests_hardened.ip_filter import InvalidIPAddress, get_ip_address

    address = ip_address(text)
    if isinstance(address, IPv6Address):
        address = address.ipv4_mapped or address
    if any(address in network for network in settings.WEBHOOK_PRIVATE_NETWORKS):
        return True
    try:
        get_ip_address(str(address), 0, allow_loopback=False)
    except (InvalidIPAddress, OSError):
        return False
    # The library lets these two kinds through.
    return not (address.is_reserved or (isinstance(address, IPv6Address) and address.is_site_local))


def _resolve(host: str, port: int) -> list[str]:
    """In a thread of its own, since a look-up takes no timeout."""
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
