"""An HTTP client on a bare socket, for tests of slow, unfinished and unread requests."""

import contextlib
import http.client
import select
import socket
from urllib.parse import urlsplit

from tests.support.process import TIMEOUT_SECONDS


def credentials(caller):
    """Returns the headers that authenticate an `Agent` or a `Person`."""
    headers = {name: value for name, value in caller.http.headers.items() if name in ("authorization", "x-csrftoken")}
    cookies = "; ".join(f"{cookie.name}={cookie.value}" for cookie in caller.http.cookies.jar)
    return headers | ({"cookie": cookies} if cookies else {})


class RawCaller:
    def __init__(self, url):
        self.socket = socket.socket()
        # Small, so that the server soon notices when nothing is read.
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        self.socket.settimeout(TIMEOUT_SECONDS)
        self.socket.connect((urlsplit(url).hostname, urlsplit(url).port))

    def send(self, data):
        self.socket.sendall(data)
        return self

    def request(self, method, path, headers=None, body=b"", length=None):
        """With a `length` above that of `body`, the request stays unfinished."""
        headers = {"host": "127.0.0.1", "content-length": length or len(body)} | (headers or {})
        lines = [f"{method} {path} HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items()), "", ""]
        return self.send("\r\n".join(lines).encode() + body)

    @property
    def is_readable(self):
        """Whether an answer has begun, or the connection has ended."""
        return self._shows(select.POLLIN)

    @property
    def was_reset(self):
        """Whether the server has reset the connection, even while some of the answer is unread."""
        return self._shows(select.POLLHUP)

    def _shows(self, event):
        poll = select.poll()
        poll.register(self.socket, event)
        return bool(poll.poll(0))

    def response(self):
        """Reads the status and the headers, and leaves the body."""
        response = http.client.HTTPResponse(self.socket)
        response.begin()
        return response

    def until_closed(self):
        received = bytearray()
        try:
            while data := self.socket.recv(2**16):
                received += data
        except ConnectionResetError:
            pass
        return bytes(received)

    def close(self):
        # An unread response keeps the socket open, unless it is shut down.
        with contextlib.suppress(OSError):
            self.socket.shutdown(socket.SHUT_RDWR)
        self.socket.close()
