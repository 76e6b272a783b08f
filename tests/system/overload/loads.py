"""The callers who overload the server. Each repeats its work in a thread of its own, and counts the answers."""

import contextlib
import http.client
import itertools
import threading
from collections import Counter, defaultdict
from functools import partial

import httpx

from tests.approvals.web.reading import Page
from tests.support.callers import Agent, Person
from tests.support.process import wait_until
from tests.support.raw_http import RawCaller, credentials
from tests.system.overload import filling

EXPORT = "/history?export=json"
STALLED_EXPORTS, LISTS, HALF_SENT, WAITS = 8, 8, 150, 300
# As `Retry-After` asks.
_PAUSE_SECONDS = 2
_CUT_OFF = (OSError, http.client.HTTPException, httpx.TransportError)


class Loads:
    def __init__(self, server, tokens):
        self._url, self._ending, self._threads = server.url, threading.Event(), []
        self._orders = itertools.count(1_000_000)
        self.answers = defaultdict(Counter)
        """For each kind of work, how often each status came."""
        self.faults = []
        agents = {name: server.keep(Agent(server.url, token)) for name, token in tokens.items()}
        second = server.keep(Agent(server.second_url, tokens["second"]))
        fay, gus = (server.keep(Person(server.url, name)) for name in ("fay", "gus"))
        hal, ida = server.person("hal"), server.person("ida")
        awaited = agents["waiting"].submit(filling.card("orders.refund", 7, amount=100))
        wait = f"/api/v1/cards/{awaited['id']}?wait=300"
        half_sent = {"body": b"x" * 1_000_000, "length": 2**20}
        self._work = {
            "Exports that are not read": [self._holding(STALLED_EXPORTS, "GET", EXPORT, credentials(hal))],
            "Cancelled exports": [partial(self._cancel_export, ida)],
            "Cards with a costly condition": [partial(self._send_mail, agents["mailing"])],
            "Inboxes with large cards": [partial(self._read, gus, "/")],
            "Lists of large cards": [partial(self._read, agents["large"], "/api/v1/cards")] * LISTS,
            "Inboxes after many votes": [partial(self._read, fay, "/")],
            "Open tabs": [partial(self._keep_tab_open, each) for each in (fay, gus)],
            "Round trips": [partial(self._round_trip, each) for each in (agents["first"], second)],
            "Half-sent bodies": [self._holding(HALF_SENT, "POST", "/api/v1/cards", {}, **half_sent)],
            "Waits": [self._holding(WAITS, "GET", wait, credentials(agents["waiting"]))],
        }

    def __enter__(self):
        for name, works in self._work.items():
            for work in works:
                self._threads.append(threading.Thread(target=self._repeat, args=[name, work], daemon=True))
                self._threads[-1].start()
        return self

    def __exit__(self, *_error):
        """The threads end by themselves once the server has gone."""
        self._ending.set()

    def wait_until_under_way(self):
        for name in self._work:
            try:
                wait_until(lambda name=name: self.answers[name].keys() - {"cut off"}, f"an answer to: {name}")
            except AssertionError as failure:
                failure.add_note(f"{dict(self.answers)} {self.faults}")
                raise

    def _repeat(self, name, work):
        while not self._ending.is_set():
            try:
                for status in work():
                    self.answers[name][status] += 1
                    if self._ending.is_set():
                        return
            except _CUT_OFF:
                self.answers[name]["cut off"] += 1
                self._ending.wait(0.2)
            except Exception as error:
                self.faults.append(f"{name} stopped: {error!r}")
                raise

    def _holding(self, count, *request, **body):
        """Keeps that many requests open without reading a body, and sends again each that is refused or cut off."""

        def work():
            held, streaming = [], []
            try:
                while True:
                    while len(held) + len(streaming) < count:
                        held.append(caller := RawCaller(self._url))
                        with contextlib.suppress(OSError):
                            caller.request(*request, **body)
                    if self._ending.wait(_PAUSE_SECONDS):
                        return
                    for caller in [each for each in held if each.is_readable]:
                        held.remove(caller)
                        yield (status := _status(caller))
                        streaming.append(caller) if status == 200 else caller.close()
                    for caller in [each for each in streaming if each.was_reset]:
                        streaming.remove(caller)
                        caller.close()
            finally:
                for caller in held + streaming:
                    caller.close()

        return work

    def _cancel_export(self, person):
        with person.http.stream("GET", EXPORT) as response:
            next(itertools.islice(response.iter_raw(), 1, None), None)
        yield response.status_code

    def _read(self, caller, path):
        yield caller.http.get(path).status_code

    def _keep_tab_open(self, person):
        page = Page(person, person.http.get("/"))
        seen = {}
        while page.status in (200, 204):
            seen |= {each.attributes["name"]: each.attributes["value"] for each in page.root.with_class("seen")}
            page = Page(person, person.http.get("/live", params=seen | {"wait": 25}))
            yield page.status

    def _send_mail(self, agent):
        order = next(self._orders)
        addresses = [f"customer-{number}@shop-{order}.example" for number in range(100)]
        card = filling.card("mail.send", order, to=addresses)
        yield agent.http.post("/api/v1/cards", json=card).status_code

    def _round_trip(self, agent):
        card = filling.card("orders.note", next(self._orders))
        yield (response := agent.http.post("/api/v1/cards", json=card)).status_code
        if response.is_success:
            state = response.json()
            path, asked = f"/api/v1/cards/{state['id']}", {"attempt": "1", "digest": state["digest"]}
            asked |= {"action": card["action"], "environment": card["environment"]}
            yield (response := agent.http.post(f"{path}/preflight", json=asked)).status_code
        if response.is_success:
            yield agent.http.post(f"{path}/outcome", json={"attempt": "1", "result": "succeeded"}).status_code


def _status(caller):
    try:
        with caller.response() as response:
            return response.status
    except _CUT_OFF:
        return "cut off"
