"""What one caller can occupy. The HTTP protocol and the serving layer are real, and the views block on demand."""

import asyncio
import itertools
import json
import socket
import threading
from collections import Counter
from contextlib import ExitStack, contextmanager
from functools import partial

import pytest
import uvicorn
import uvloop
from django.http import HttpResponse, StreamingHttpResponse
from uvicorn.server import ServerState

from admission.base.limits import BODY_BYTES
from approvals.live import bodies, bounds, callers, connections, parking, priority
from approvals.live.long_poll import LongPollMiddleware
from approvals.live.shares import Caller, CallerKind
from approvals.live.threads import ThreadPool
from tests.support import process
from tests.support.process import TIMEOUT_SECONDS
from tests.support.raw_http import RawCaller

THREADS, CONNECTIONS = 8, 120
CARD = "/cards/8f14e45f-ceea-467f-a0e6-7d2c5d1e9a11"
LARGE = b"x" * 10 * 2**20

wait_until = partial(process.wait_until, interval=0.005)


def agent(name):
    return {"authorization": f"Bearer {name}"}


def person(name):
    return {"cookie": f"sessionid={name}"}


class Site:
    """A view blocks if the query has `block`, and the path says what it answers."""

    def __init__(self, cleanup):
        self.cleanup, self.release = cleanup, threading.Event()
        self.blocked, self.seen, self.lookups, self.revoked = [], [], [], set()
        self.chunks, self.ended_downloads = Counter(), []

    def look_up(self, kind, secret):
        """A caller's name ends at the dot, so `bot.1` and `bot.2` are two tokens of one agent."""
        self.lookups.append(secret)
        return None if secret.startswith("made-up") or secret in self.revoked else Caller(kind, secret.split(".")[0])

    def __call__(self, environ, start_response):
        path, query, scope = environ["PATH_INFO"], environ["QUERY_STRING"], environ["asgi.scope"]
        self.seen.append(path)
        if "block" in query:
            self.blocked.append(path)
            self.release.wait(TIMEOUT_SECONDS)
        if query == "wait=300":
            scope[parking.SCOPE_KEY] = parking.ParkRequest({"card": 1}, 300, None)
        if path == "/export":
            response = HttpResponse(status=429) if bodies.NO_DOWNLOADS in scope else self._download(query)
        else:
            response = HttpResponse(LARGE if path.endswith("/large") else b"ok")
        # Django's own would tidy the database's connections, which these tests have none of.
        response.close = lambda: [close() for close in response._resource_closers]
        start_response(f"{response.status_code} Status", list(response.items()))
        return response

    def _download(self, name):
        def chunks():
            try:
                for number in itertools.count():
                    if name == "faulty" and number == 2:
                        raise ValueError("A row cannot be read")
                    self.chunks[name] += 1
                    yield b"x" * 2**18
            finally:
                self.ended_downloads.append(name)

        return StreamingHttpResponse(chunks())

    def connect(self):
        caller = RawCaller(self.url)
        self.cleanup.callback(caller.close)
        return caller

    def ask(self, method, path, headers=None, **body):
        return self.connect().request(method, path, headers, **body)

    def status(self, method, path, headers=None, **body):
        return self.ask(method, path, headers, **body).response().status

    def settle(self):
        """Once a later request has been answered, the server has read the earlier ones."""
        assert self.status("GET", "/readyz") == 200


@contextmanager
def serving(application, listener):
    """Without `uvicorn.Server`, which sleeps for 0.2 s when it stops."""
    config = uvicorn.Config(application, ws="none", log_config=None, timeout_keep_alive=TIMEOUT_SECONDS)
    state, loop, stopping = ServerState(), uvloop.new_event_loop(), asyncio.Event()

    async def serve():
        async with await loop.create_server(
            lambda: connections.Connection(config, state, {}), sock=listener, backlog=1024
        ):
            await stopping.wait()
            while state.connections or state.tasks:
                await asyncio.sleep(0.001)

    thread = threading.Thread(target=loop.run_until_complete, args=[serve()], daemon=True)
    thread.start()
    yield
    loop.call_soon_threadsafe(stopping.set)
    thread.join(TIMEOUT_SECONDS)
    loop.close()


@pytest.fixture
def site(monkeypatch):
    monkeypatch.setattr(connections, "capacity", lambda: CONNECTIONS)
    monkeypatch.setattr("approvals.live.threads.close_old_connections", lambda: None)
    with ExitStack() as cleanup, socket.create_server(("127.0.0.1", 0), backlog=1024) as listener:
        site = Site(cleanup)
        site.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        limits = bounds.Bounds(threads=THREADS, connections=CONNECTIONS, open_cards=1000)
        gate = LongPollMiddleware(ThreadPool(site), limits, site.look_up)
        with serving(gate, listener):
            yield site
            site.release.set()
            cleanup.close()
    assert not connections._open


def refusal(caller):
    response = caller.response()
    return response.status, json.loads(response.read())["code"]


def test_the_stop_switch_decisions_and_health_checks_have_threads_of_their_own(site):
    for name in "abcdefgh":
        for headers in (agent(name), person(name), {}):
            site.ask("GET", "/api/v1/cards?block", headers)
    wait_until(lambda: len(site.blocked) == THREADS, "every ordinary thread to be taken")

    for method, path in [
        ("GET", "/stop"),
        ("POST", "/stop"),
        ("POST", CARD),
        ("POST", "/cards/together"),
        ("POST", f"/api/v1{CARD}/decisions"),
        ("GET", "/healthz"),
        ("GET", "/readyz"),
        ("GET", "/static/css/base.css"),
    ]:
        assert site.status(method, path, person("ada")) == 200
    assert len(site.blocked) == THREADS


def test_nothing_else_takes_the_thread_of_the_stop_switch_or_of_liveness(site):
    site.ask("POST", f"{CARD}?block", person("ada"))
    site.ask("POST", f"{CARD}?block", person("ben"))
    for headers in ({}, agent("bot"), person("made-up")):
        site.ask("POST", "/stop?block", headers)
    wait_until(lambda: len(site.blocked) == 4, "both decisions and two others to block")
    site.ask("GET", "/readyz?block")
    wait_until(lambda: len(site.blocked) == 5, "the readiness check to block")

    assert site.status("POST", "/stop", person("ada")) == 200
    assert site.status("GET", "/healthz") == 200


def test_no_ordinary_work_starts_while_the_stop_switch_works(site, monkeypatch):
    monkeypatch.setattr(priority, "_LONGEST_DELAY_SECONDS", TIMEOUT_SECONDS)
    site.ask("POST", "/stop?block", person("ada"))
    wait_until(lambda: site.blocked, "the switch to begin")
    held = site.ask("GET", "/api/v1/cards", agent("bot"))

    assert site.status("POST", CARD, person("ben")) == site.status("GET", "/healthz") == 200
    assert "/api/v1/cards" not in site.seen
    site.release.set()
    assert held.response().status == 200


def test_a_stop_switch_that_hangs_does_not_hold_the_rest_back_for_good(site, monkeypatch):
    monkeypatch.setattr(priority, "_LONGEST_DELAY_SECONDS", 0.05)
    stopping = site.ask("POST", "/stop?block", person("ada"))
    wait_until(lambda: site.blocked, "the switch to begin")

    assert site.status("GET", "/api/v1/cards", agent("bot")) == 200
    assert not stopping.is_readable


@pytest.mark.parametrize(
    ("greedy", "share", "other"),
    [
        ([agent(f"bot.{number}") for number in range(12)], 4, agent("other")),
        ([person(f"ben.{number}") for number in range(12)], 2, person("ada")),
        ([agent(f"made-up-{number}") for number in range(12)], 2, agent("other")),
        ([agent(f"bot-{number}") for number in range(12)], 6, person("ada")),
    ],
    ids=["one agent", "one person", "made-up tokens", "all agents"],
)
def test_threads_are_left_for_others(site, greedy, share, other):
    queued = [site.ask("GET", "/api/v1/cards?block", headers) for headers in greedy]
    wait_until(lambda: len(site.blocked) >= share and len(site.lookups) == len(greedy), "the share to be taken")

    assert site.status("GET", "/api/v1/cards", other) == 200
    assert len(site.blocked) == share
    site.release.set()
    assert {each.response().status for each in queued} == {200}


def test_an_agent_whose_requests_are_costly_gets_one_thread(site, monkeypatch):
    monkeypatch.setattr(bounds, "_COSTLY_SECONDS", -1)
    monkeypatch.setattr(bounds, "_COSTLY_REMEMBERED_SECONDS", TIMEOUT_SECONDS)
    assert site.status("GET", "/api/v1/cards", agent("bot")) == 200
    for _ in range(4):
        site.ask("GET", "/api/v1/cards?block", agent("bot"))
    wait_until(lambda: site.blocked, "the thread to be taken")

    assert site.status("GET", "/api/v1/cards", agent("other")) == 200
    assert len(site.blocked) == 1


def test_a_read_is_dropped_when_its_caller_has_left_and_a_change_is_not(site):
    site.ask("POST", "/stop?block", person("ada"))
    wait_until(lambda: site.blocked, "the thread to be taken")
    for method in ("GET", "POST"):
        site.ask(method, "/stop", person("ada")).close()
    wait_until(
        lambda: site.settle() or len(connections._by_owner[Caller(CallerKind.PERSON, "ada")]) == 1, "both to leave"
    )

    site.release.set()

    assert site.status("GET", "/stop", person("ada")) == 200
    assert site.seen.count("/stop") == 3


def test_a_revoked_token_stops_counting_as_its_agent(site, monkeypatch):
    monkeypatch.setattr(callers, "_CACHED_SECONDS", 0)
    assert site.status("GET", "/api/v1/cards", agent("bot.old")) == 200
    site.revoked.add("bot.old")
    assert site.status("GET", "/api/v1/cards", agent("bot.old")) == 200
    for _ in range(8):
        site.ask("GET", "/api/v1/cards?block", agent("bot.old"))
    wait_until(lambda: len(site.blocked) == 2, "the share of anonymous callers to be taken")

    assert site.status("GET", "/api/v1/cards", agent("bot.new")) == 200


def test_a_token_is_looked_up_once(site):
    assert {each.response().status for each in [site.ask("GET", "/api/v1/cards", agent("bot")) for _ in range(20)]} == {
        200
    }
    assert site.lookups == ["bot"]


def test_downloads_have_a_bound_and_hold_no_thread(site):
    def start(name, number):
        return site.ask("GET", f"/export?{name}{number}", person(name)).response().status

    assert [start("ada", number) for number in range(3)] == [200, 200, 429]
    assert [start(name, number) for name in ("ben", "cy", "di", "eve") for number in range(2)] == [200] * 6 + [429] * 2
    assert site.status("GET", "/", person("ada")) == site.status("GET", "/api/v1/cards", agent("bot")) == 200
    # Each would be endless. What is made is what the system's buffers hold.
    assert len(site.chunks) == 8
    assert max(site.chunks.values()) < 40


def test_a_cancelled_download_ends_and_frees_its_place(site):
    for number in range(3):
        download = site.ask("GET", f"/export?{number}", person("ada"))
        response = download.response()
        assert len(response.read(2**20)) == 2**20
        response.close()
        download.close()

        wait_until(lambda number=number: str(number) in site.ended_downloads, "the work to end")


def test_a_head_request_makes_no_download(site):
    assert site.status("HEAD", "/export?peek", person("ada")) == 200
    assert not site.chunks


def test_a_download_that_fails_does_not_look_whole(site):
    received = site.ask("GET", "/export?faulty", person("ada")).until_closed()

    assert received.count(b"x" * 2**16) == 8
    assert not received.endswith(b"0\r\n\r\n")


@pytest.mark.parametrize("path", ["/export?stalled", "/large"])
def test_an_answer_that_is_not_read_is_cut_off(site, monkeypatch, path):
    monkeypatch.setattr(connections, "STALL_SECONDS", 0.1)
    stalled = site.ask("GET", path, person("ada"))
    wait_until(lambda: stalled.is_readable and not connections._open, "the connection to be closed")

    assert len(stalled.until_closed()) < len(LARGE)
    wait_until(lambda: site.ended_downloads == list(site.chunks), "the work to end")


def test_unread_answers_count_against_their_caller(site, monkeypatch):
    monkeypatch.setattr(bodies, "_OVER_SHARE_SECONDS", 0.2)
    unread = site.ask("GET", "/api/v1/large", agent("bot")).response()

    assert refusal(site.ask("GET", "/api/v1/large", agent("bot"))) == (429, "too_many_bytes")
    assert (
        site.status("GET", "/api/v1/cards", agent("bot")) == site.status("GET", "/api/v1/large", agent("other")) == 200
    )
    change = site.ask("POST", "/api/v1/large", agent("bot"))
    assert change.response().status == 200
    wait_until(
        lambda: len(connections._by_owner[Caller(CallerKind.AGENT, "bot")]) == 1, "the unread answer to be cut off"
    )
    assert unread.read() == LARGE
    assert site.status("GET", "/api/v1/large", agent("bot")) == 200


def test_unfinished_bodies_count_against_their_sender(site):
    def half_send(headers):
        return site.ask("POST", "/api/v1/cards", headers, body=b"x" * 1000, length=BODY_BYTES)

    crowd = [half_send({}) for _ in range(10)] + [half_send(agent(f"made-up-{number}")) for number in range(10)]
    wait_until(lambda: sum(each.is_readable for each in crowd) == 16, "all but 4 MiB to be refused")

    assert {refusal(each) for each in crowd if each.is_readable} == {(429, "too_many_bytes")}
    assert site.status("POST", "/accounts/login/", body=b"login=ada") == 200
    assert site.status("POST", "/api/v1/cards", agent("new"), body=b"x" * BODY_BYTES) == 200


@pytest.mark.parametrize(
    "start",
    [b"\r\n", b"GET / HTTP/1.1\r\nhost: a", b"POST / HTTP/1.1\r\ncontent-length: 9\r\n\r\nhalf"],
    ids=["a blank line", "half the headers", "half the body"],
)
@pytest.mark.parametrize("is_first", [True, False])
def test_a_request_must_arrive_in_time(site, monkeypatch, start, is_first):
    caller = site.connect()
    if not is_first:
        caller.request("GET", "/").response().read()
    monkeypatch.setattr(connections, "READ_SECONDS", 0.05)

    assert refusal(caller.send(start)) == (408, "request_timeout")
    assert caller.until_closed() == b""


def test_the_oldest_of_too_many_unfinished_requests_is_closed(site, monkeypatch):
    monkeypatch.setattr(connections, "_MOST_UNFINISHED", 5)
    oldest = site.connect().send(b"GET /")
    site.settle()
    others = [site.connect().send(b"GET /") for _ in range(5)]

    assert oldest.until_closed() == b""
    assert others[-1].send(b" HTTP/1.1\r\n\r\n").response().status == 200


def test_the_deadline_for_reading_does_not_end_a_wait(site, monkeypatch):
    monkeypatch.setattr(connections, "READ_SECONDS", 0.05)
    waiting = site.ask("GET", f"/api/v1{CARD}?wait=300", agent("bot"))

    assert refusal(site.connect().send(b"GET /")) == (408, "request_timeout")
    assert not waiting.is_readable


def test_a_connection_that_never_speaks_is_closed(site, monkeypatch):
    monkeypatch.setattr(connections, "KEEP_ALIVE_SECONDS", 0.05)

    assert site.connect().until_closed() == b""


@pytest.mark.parametrize("end", [b"", b"\r\n\r\n"], ids=["unfinished", "whole"])
def test_headers_have_a_limit(site, end):
    assert site.status("GET", "/", {"long": "x" * 30_000}) == 200
    assert refusal(site.connect().send(b"GET / HTTP/1.1\r\nlong: " + b"x" * 33_000 + end)) == (431, "headers_too_large")
    assert site.seen == ["/"]


def test_requests_sent_ahead_of_their_answers_have_a_limit(site):
    request = b"GET /healthz HTTP/1.1\r\n\r\n"
    last = b"GET /healthz HTTP/1.1\r\nconnection: close\r\n\r\n"

    assert site.connect().send(request * 9 + last).until_closed().count(b"200 OK") == 10
    assert site.connect().send(request * 1000 + last).until_closed() == b""


def test_waits_have_a_bound_for_one_agent_and_for_all(site):
    def refused_of(name, count, expected):
        crowd, reads = [], len(site.seen)
        for number in range(count):
            crowd.append(site.ask("GET", f"/api/v1{CARD}?wait=300", agent(f"{name}.{number}")))
            wait_until(lambda: len(site.seen) == reads + len(crowd), "the wait to be read", interval=0.001)
        wait_until(
            lambda: sum(each.is_readable for each in crowd) == expected, "the waits past the bound to be refused"
        )
        return {refusal(each) for each in crowd if each.is_readable}

    assert refused_of("bot", CONNECTIONS // 3 + 3, 3) == {(429, "too_many_waits")}
    assert site.status("GET", f"/api/v1{CARD}?wait=300&decided", agent("bot")) == 200
    assert refused_of("second", CONNECTIONS // 3 + 1, 1) == {(429, "too_many_waits")}
    assert refused_of("third", 2, 2) == {(503, "unavailable")}
    live_page = site.ask("GET", "/live?wait=300", person("ada"))
    assert site.status("GET", "/live?wait=0", person("ada")) == 200
    assert not live_page.is_readable


def test_waits_that_come_faster_than_they_are_read_are_refused_and_not_cut_off(site):
    crowd = [site.ask("GET", f"/api/v1{CARD}?wait=300&block", agent("bot")) for _ in range(CONNECTIONS // 2)]
    wait_until(
        lambda: sum(each.is_readable for each in crowd) == CONNECTIONS // 3, "those past the bound to be refused"
    )

    refused = [each for each in crowd if each.is_readable]
    assert {refusal(each) for each in refused} == {(429, "too_many_requests")}
    assert {each.until_closed() for each in refused} == {b""}


@pytest.mark.parametrize("sent", [b"", b"POST / HTTP/1.1\r\ncontent-length: 9\r\n\r\n"], ids=["idle", "unfinished"])
def test_whoever_holds_the_most_connections_makes_room(site, sent):
    waiting = site.ask("GET", f"/api/v1{CARD}?wait=300", agent("bot"))
    wait_until(lambda: site.seen, "the wait to be read")
    crowd = [site.connect().send(sent) for _ in range(CONNECTIONS + 30)]

    assert site.status("POST", "/stop", person("ada")) == 200
    wait_until(lambda: sum(each.is_readable for each in crowd) == 32, "as many to be closed as came too many")
    assert not waiting.is_readable
