"""Caches the server's public keys for a minute, and fetches them at most once a second."""

import json
import math
import threading
import time

import jwt

from secondkey_client._protocol.errors import Unavailable
from secondkey_client._protocol.http import HttpTransport
from secondkey_client._protocol.steps import NoReply, Send

ALGORITHM = "EdDSA"
CACHE_SECONDS = 60
MIN_FETCH_INTERVAL = 1
_REQUEST = Send("/.well-known/jwks.json", None, 5)


class KeyCache:
    def __init__(self, url: str) -> None:
        self._http = HttpTransport(url, None)
        self._lock = threading.Lock()
        self._keys: dict[str, jwt.PyJWK] = {}
        self._good_until = self._next_fetch = -math.inf
        self._fault = ""

    def get(self, key_id: str) -> jwt.PyJWK | None:
        # Without the lock first, so that a slow fetch for a made-up key holds up no genuine receipt.
        if key := self._cached(key_id):
            return key
        with self._lock:
            if not self._cached(key_id) and self._next_fetch <= time.monotonic():
                self._fault = self._fetch()
                self._next_fetch = time.monotonic() + MIN_FETCH_INTERVAL
            key = self._cached(key_id)
            if key is None and self._fault:
                text = f"The receipt cannot be checked, because Secondkey's keys cannot be read: {self._fault}."
                raise Unavailable(text, code="unavailable")
            return key

    def _cached(self, key_id: str) -> jwt.PyJWK | None:
        return self._keys.get(key_id) if time.monotonic() < self._good_until else None

    def _fetch(self) -> str:
        """Refills the cache. Returns what went wrong, or an empty string."""
        asked_at, reply = time.monotonic(), self._http.send(_REQUEST)
        if isinstance(reply, NoReply):
            return reply.cause
        if reply.status != 200:
            return f"HTTP {reply.status}"
        try:
            ours = [each for each in json.loads(reply.body)["keys"] if each.get("crv") == "Ed25519"]
            self._keys = {each["kid"]: jwt.PyJWK(each, ALGORITHM) for each in ours}
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError, jwt.PyJWTError):
            return "the reply is not a set of keys"
        self._good_until = asked_at + CACHE_SECONDS
        return ""
