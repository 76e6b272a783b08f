"""A browser's subscription: where its messages go, and the keys that encrypt them (RFC 8291).

Anyone who is signed in can send any address, so what an admin has allowed for webhooks does not count here.
"""

import json
import time
from base64 import b64decode
from dataclasses import asdict, dataclass
from urllib.parse import urlsplit

from cryptography.hazmat.primitives.asymmetric import ec
from django.conf import settings

from admission.base.reasons import gettext_noop as _
from approvals.notify import addresses
from approvals.notify.channels.base import TIMEOUT, NotSent
from approvals.outbound import hosts
from approvals.outbound.failures import CallFailed

_LONGEST_FIELD = 2000
_MALFORMED = _("The browser gave a subscription that cannot be used.")
_NOT_PUBLIC = _(
    "This browser's push service is not on the public internet at an https:// address. "
    "To allow it, list it in SECONDKEY_PUSH_PRIVATE_ORIGINS."
)


@dataclass(frozen=True, repr=False)
class Subscription:
    endpoint: str
    p256dh: str
    auth: str

    @classmethod
    def from_text(cls, text: str) -> "Subscription":
        return cls(**json.loads(text))

    @property
    def text(self) -> str:
        return json.dumps(asdict(self))

    @property
    def origin(self) -> str:
        """As a browser writes it: in lower case, and without the default port."""
        scheme = urlsplit(self.endpoint).scheme
        return addresses.origin(self.endpoint).lower().removesuffix(f":{hosts.PORTS[scheme]}")

    def check(self) -> None:
        """Raises `NotSent` unless a push could be sent to it. It connects to nothing."""
        try:
            if max(map(len, asdict(self).values())) > _LONGEST_FIELD:
                raise ValueError
            host, _port = addresses.host_and_port(self.endpoint)
            point = _decoded(self.p256dh)
            ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), point)
            # A user name in the address would replace the signature, which is in the same header.
            if (len(point), len(_decoded(self.auth))) != (65, 16) or "@" in urlsplit(self.endpoint).netloc:
                raise ValueError
        except (ValueError, NotSent):
            raise NotSent(_MALFORMED) from None
        self.reachable(host)

    def reachable(self, host: str) -> list[str]:
        """Returns the allowed IP addresses of its host. Ask at every connection, since the answer may change."""
        is_listed = self.origin in settings.PUSH_PRIVATE_ORIGINS
        if not (is_listed or self.origin.startswith("https:")):
            raise NotSent(_NOT_PUBLIC)
        try:
            ips = hosts.resolve(host, time.monotonic() + TIMEOUT.total_seconds())
        except CallFailed as failure:
            raise NotSent(str(failure)) from None
        if allowed := [ip for ip in ips if is_listed or hosts.is_public(ip)]:
            return allowed
        raise NotSent(_NOT_PUBLIC)

    def encrypt(self, content: bytes) -> bytes:
        import http_ece

        once = ec.generate_private_key(ec.SECP256R1())
        keys = {"private_key": once, "dh": _decoded(self.p256dh), "auth_secret": _decoded(self.auth)}
        return bytes(http_ece.encrypt(content, version="aes128gcm", **keys))


def _decoded(text: str) -> bytes:
    bare = text.rstrip("=")
    return b64decode(bare + "=" * (-len(bare) % 4), altchars=b"-_", validate=True)
