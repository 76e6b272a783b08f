"""A small shop on loopback, for lookups to read. It records each request, and misbehaves as a test chooses.

    GET  /orders/N                      the order as JSON, or 404
    POST /orders/N/refunds {"amount"}   pays without any check of its own, like a careless service

Both need the header `Authorization: Bearer <SECRET>`.
"""

import contextlib
import json
import re
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

import pytest

SECRET = "shop-secret-5f0c2a"
HEADERS = f"Authorization: Bearer {SECRET}\n"
MODES = ("slow", "dripping", "down", "huge", "not_json", "redirecting", "failing")
"""The values of `ShopService.mode` under which no order can be read."""


@dataclass(frozen=True)
class Seen:
    method: str
    path: str
    """As it was sent, with its query."""
    headers: dict
    """By their names in lower case."""


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._serve(self._order)

    def do_POST(self):
        self._serve(self._refund)

    def _serve(self, healthy):
        shop, headers = self.server, {name.lower(): value for name, value in self.headers.items()}
        # Not `self.path`, in which the library has merged leading slashes.
        shop.requests.append(Seen(self.command, self.requestline.split()[1], headers))
        shop.closing.wait(shop.delay)
        with contextlib.suppress(OSError):
            if callable(mode := shop.mode):
                mode(self)
            elif mode:
                getattr(self, f"_{mode}")()
            elif headers.get("authorization") != f"Bearer {SECRET}":
                self.answer(401, b'{"error": "Who are you?"}')
            else:
                healthy()

    def answer(self, status, body=b"", headers=None):
        self.send_response(status)
        for name, value in (
            {"Content-Type": "application/json", "Content-Length": len(body)} | (headers or {})
        ).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def _number(self, rest=""):
        found = re.fullmatch(rf"/orders/([^/?]+){rest}(\?.*)?", self.path)
        return next((each for each in list(self.server.orders) if found and str(each) == unquote(found[1])), None)

    def _order(self):
        if (number := self._number()) is None:
            return self.answer(404, b'{"error": "No such order"}')
        return self.answer(200, json.dumps(self.server.orders[number]).encode())

    def _refund(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if (number := self._number("/refunds")) is None:
            return self.answer(404, b'{"error": "No such order"}')
        return self.answer(201, json.dumps(self.server.refund(number, json.loads(body)["amount"])).encode())

    def _slow(self):
        while self.server.mode == "slow" and not self.server.closing.wait(0.02):
            pass
        self._order()

    def _dripping(self):
        self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n\r\n{")
        while not self.server.closing.wait(0.02):
            self.wfile.write(b" ")

    def _down(self):
        """Hangs up without an answer. `ShopService.close` makes it refuse connections."""

    def _huge(self):
        self.wfile.write(b'HTTP/1.1 200 OK\r\n\r\n{"total": 120, "refunded": 0, "notes": "')
        while not self.server.closing.is_set():
            self.wfile.write(b"x" * 65536)

    def _not_json(self):
        self.answer(200, b"<h1>Back soon</h1>", {"Content-Type": "text/html"})

    def _redirecting(self):
        self.answer(302, headers={"Location": f"{self.server.url}/elsewhere"})

    def _failing(self):
        self.answer(500, b'{"error": "Out of order"}')

    def log_message(self, *args):
        pass


class ShopService(ThreadingHTTPServer):
    """It begins with order 7, of 120, for Ann Example.

    `mode` is None, one of `MODES`, or a function that is given the request's handler. A slow request is answered once
    the mode changes. `delay` is the seconds before every answer.
    """

    request_queue_size = 256

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.orders, self.refunds, self.requests = {}, [], []
        self.mode, self.delay = None, 0
        self.closing, self._lock = threading.Event(), threading.Lock()
        self.add_order(7)
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def add_order(self, number, total=120, **fields):
        customer = {"name": "Ann Example", "card": "4242"}
        self.orders[number] = {"id": number, "total": total, "refunded": 0, "customer": customer} | fields

    def refund(self, number, amount):
        with self._lock:
            self.refunds.append((number, amount))
            self.orders[number] = self.orders[number] | {"refunded": self.orders[number]["refunded"] + amount}
            return self.orders[number]

    def connect(self, site, environments=("default",), name="shop"):
        """Adds its connection to an in-process site or a real server."""
        site.add_connection(name, self.url, environments, HEADERS)
        return self

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()


@pytest.fixture
def shop_service():
    """Use it as `shop_service.connect(site)` or `shop_service.connect(server)`."""
    with contextlib.closing(ShopService()) as service:
        yield service
