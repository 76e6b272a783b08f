"""A push service on loopback, with the browsers behind it. It is written from RFC 8030, 8188, 8291 and 8292.

It shares no code with the sender: PyJWT checks the signature, and the decryption is spelt out here.
"""

import json
import os
import re
import secrets
import time
from base64 import urlsafe_b64decode, urlsafe_b64encode

import jwt
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from tests.support.receivers import Listener, answering


def encoded(raw):
    return urlsafe_b64encode(raw).decode().rstrip("=")


def _key_at(point):
    return ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), point)


class Subscriber:
    """One browser's subscription, which is bound to the sender's public key."""

    def __init__(self, origin, sender_key):
        self.path, self.sender_key = f"/send/{secrets.token_urlsafe()}", sender_key
        self._key, self._auth = ec.generate_private_key(ec.SECP256R1()), os.urandom(16)
        self._point = self._key.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
        self.fields = {"endpoint": origin + self.path, "p256dh": encoded(self._point), "auth": encoded(self._auth)}
        self.messages = []

    def decrypt(self, body):
        salt, theirs, record = body[:16], body[21 : 21 + body[20]], body[21 + body[20] :]
        assert len(record) <= int.from_bytes(body[16:20]), "A push is one record."
        shared = self._key.exchange(ec.ECDH(), _key_at(theirs))
        material = HKDF(SHA256(), 32, self._auth, b"WebPush: info\0" + self._point + theirs).derive(shared)
        key = HKDF(SHA256(), 16, salt, b"Content-Encoding: aes128gcm\0").derive(material)
        nonce = HKDF(SHA256(), 12, salt, b"Content-Encoding: nonce\0").derive(material)
        padded = AESGCM(key).decrypt(nonce, record, None).rstrip(b"\0")
        assert padded.endswith(b"\2")
        return padded[:-1].decode()

    def take(self):
        """Returns the messages that have come since the last call."""
        taken, self.messages = self.messages, []
        return [json.loads(each) for each in taken]


class PushService(Listener):
    def __init__(self):
        super().__init__(then=lambda handler: answering(self._status(handler))(handler))
        self._subscribers = {}

    def subscribe(self, sender_key):
        subscriber = Subscriber(self.origin, sender_key)
        self._subscribers[subscriber.path] = subscriber
        return subscriber

    def unsubscribe(self, subscriber):
        del self._subscribers[subscriber.path]

    def _status(self, handler):
        if not (subscriber := self._subscribers.get(handler.path)):
            return 410
        request = next(each for each in reversed(self.got) if each.path == handler.path)
        if not self._is_signed(request.headers.get("authorization", ""), subscriber.sender_key):
            return 403
        if not request.headers.get("ttl", "").isdecimal() or request.headers.get("content-encoding") != "aes128gcm":
            return 400
        if len(request.body) > 4096:
            return 413
        subscriber.messages.append(subscriber.decrypt(request.body))
        return 201

    def _is_signed(self, header, sender_key):
        match = re.fullmatch(r"vapid t=(\S+), k=(\S+)", header)
        if not match or match[2] != sender_key:
            return False
        try:
            claims = jwt.decode(match[1], _key_at(urlsafe_b64decode(sender_key + "=")), ["ES256"], audience=self.origin)
        except jwt.InvalidTokenError:
            return False
        return claims["exp"] <= time.time() + 24 * 3600 and claims["sub"].startswith(("mailto:", "https:"))
