"""A loopback HTTP server that answers from a script, for faults that the real one cannot be made to show."""

import contextlib
import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

TOKEN = "sk_only-for-these-tests"
NEXT = {
    "requires_approval": "wait",
    "needs_evidence": "revise",
    "approved": "preflight",
    "auto_candidate": "preflight",
    "admitted": "report",
}


def state(status, **fields):
    return {
        "id": "c1",
        "url": "http://127.0.0.1/cards/c1",
        "revision": 1,
        "digest": "d1",
        "seq": 1,
        "status": status,
        "next": NEXT.get(status, "stop"),
        "message": f"The card is {status}.",
        "reasons": [],
        "card": {},
        "decisions": [],
        "evidence": [],
        "evidence_requests": [],
        "admission": None,
        "now": "2030-01-01T00:00:00Z",
    } | fields


def reply(body, status=200, **headers):
    data = body.encode() if isinstance(body, str) else json.dumps(body).encode()

    def answer(handler):
        handler.send_response(status)
        for name, value in ({"Content_Length": len(data)} | headers).items():
            handler.send_header(name.replace("_", "-"), str(value))
        handler.end_headers()
        handler.wfile.write(data)

    return answer


def admit(http_status=200, **fields):
    def answer(handler):
        granted = state("admitted", allowed=True, admission={"attempt": handler.seen.attempt})
        reply(granted | fields, http_status)(handler)

    return answer


def refuse(code, card):
    return reply({"allowed": False, "code": code, "detail": f"Because of {code}.", "state": card}, 409)


def drop(handler):
    """Takes the request, and closes the connection without a word."""


def hang(handler):
    handler.server.closing.wait()


def trickle(handler):
    handler.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 1000000\r\n\r\n")
    while not handler.server.closing.wait(0.02):
        handler.wfile.write(b" ")


@dataclass
class Request:
    call: str
    path: str
    raw: bytes
    authorization: str

    @property
    def json(self):
        return json.loads(self.raw)

    @property
    def attempt(self):
        return parse_qs(urlsplit(self.path).query).get("admit", [self.json.get("attempt")])[0]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        last = urlsplit(self.path).path.rsplit("/", 1)[-1]
        calls = {("POST", "cards"): "submit", ("GET", "cards"): "find", ("GET", "c1"): "read"}
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.seen = Request(calls.get((self.command, last), last), self.path, raw, self.headers["Authorization"])
        self.server.requests.append(self.seen)
        answers = self.server.answers.get(self.seen.call, [reply({"code": "not_found"}, 404)])
        answer = answers.pop(0) if len(answers) > 1 else answers[0]
        with contextlib.suppress(ConnectionError):
            (reply(answer) if isinstance(answer, dict) else answer)(self)

    do_POST = do_GET

    def log_message(self, *args):
        pass


class ScriptedServer(ThreadingHTTPServer):
    """Unless told otherwise, it holds a card for one wait, approves it and admits it."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.answers = {}
        self.closing = threading.Event()
        self.script(
            submit=state("requires_approval"),
            read=state("approved", seq=2),
            preflight=admit(),
            outcome=state("admitted", next="stop"),
            withdraw=state("withdrawn"),
        )
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def script(self, **answers):
        """For each call, one answer or a list of them. The last one repeats."""
        self.answers |= {call: list(each) if isinstance(each, list) else [each] for call, each in answers.items()}

    @property
    def calls(self):
        return [request.call for request in self.requests]

    def bodies(self, call):
        return [request.json for request in self.requests if request.call == call]

    def __exit__(self, *details):
        self.closing.set()
        self.shutdown()
        self.server_close()
