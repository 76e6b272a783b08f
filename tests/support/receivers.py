"""HTTP receivers on loopback, which record each request and answer or misbehave as a test chooses."""

import contextlib
import json
import re
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from standardwebhooks import Webhook

TOKEN = "token-in-the-address"


@dataclass(frozen=True)
class Received:
    path: str
    headers: dict
    body: bytes
    at: float

    @property
    def id(self):
        return self.headers["webhook-id"]

    @property
    def payload(self):
        return json.loads(self.body)

    def verified(self, secret):
        return Webhook(secret).verify(self.body, self.headers)


def answering(status, headers=None, *, after=0):
    def answer(handler):
        handler.server.closing.wait(after)
        handler.send_response(status)
        for name, value in (headers or {}).items():
            handler.send_header(name, value)
        handler.end_headers()

    return answer


def hanging(handler):
    handler.server.closing.wait()


def dripping(start):
    """Sends `start`, and then a byte at a time for as long as anyone listens."""

    def answer(handler):
        handler.wfile.write(start)
        while not handler.server.closing.wait(0.02):
            handler.wfile.write(b"x")

    return answer


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        receiver, body = self.server, self.rfile.read(int(self.headers["Content-Length"]))
        answer = receiver.first.pop(0) if receiver.first else receiver.then
        headers = {name.lower(): value for name, value in self.headers.items()}
        receiver.got.append(Received(self.path, headers, body, time.time()))
        with contextlib.suppress(OSError):
            answer(self)

    def log_message(self, *args):
        pass


class Listener(ThreadingHTTPServer):
    """Gives the answers in `first` once each, and after them `then`."""

    def __init__(self, *first, then=None, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.first, self.then = list(first), then or answering(204)
        self.got, self.closing = [], threading.Event()
        self.origin = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.url = f"{self.origin}/{TOKEN}"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()


def add_webhook(admin, listener, topics=("card.submitted",), **fields):
    """Adds a webhook on the admin page, and sets the listener's `secret`, `page` and `number`."""
    form = {"name": f"hook {listener.server_port}", "address": listener.url, "topics": list(topics)} | fields
    response = admin.http.post("/admin/webhooks", data=form)
    assert response.status_code == 200, response.text
    listener.secret = secret_in(response)
    listener.page, listener.number = re.search(r"(/admin/webhooks/(\d+))", response.text).groups()
    return listener


def secret_in(response):
    return re.search(r"whsec_[\w+/=]+", response.text)[0]
