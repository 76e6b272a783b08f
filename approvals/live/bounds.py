"""How much of a web process one caller may occupy, and which threads are kept for what must always work."""

import asyncio
import re
import time

from approvals.config.databases import RESERVED_DATABASE_THREADS
from approvals.live.priority import GivingWay, RightOfWay
from approvals.live.shares import Caller, Kind, Queue, Quota, Share, Within

RESERVED_THREADS = RESERVED_DATABASE_THREADS + 1
"""The last one serves what needs no database."""

_MIB = 2**20
_BYTES = {
    Kind.PERSON: Share(16 * _MIB, 64 * _MIB),
    Kind.AGENT: Share(16 * _MIB, 64 * _MIB),
    Kind.ANONYMOUS: Share(4 * _MIB, 16 * _MIB),
}
_REQUESTS_OF_ONE_CALLER = 2000
_COSTLY_SECONDS = 0.05
_COSTLY_REMEMBERED_SECONDS = 5
_DECIDING = re.compile(r"/cards/[^/]+(/edit)?|/api/v1/cards/[^/]+/decisions")


class Bounds:
    def __init__(self, *, threads: int, connections: int, open_cards: int) -> None:
        # An agent may wait for each of its open cards, and again before the server has seen the first wait end.
        requests = max(_REQUESTS_OF_ONE_CALLER, 2 * open_cards)
        waits = {
            Kind.AGENT: Share(min(requests, connections // 3), connections * 2 // 3),
            Kind.PERSON: Share(min(64, connections // 12), connections // 6),
            Kind.ANONYMOUS: Share(min(64, connections // 24), connections // 12),
        }
        self.waits = Quota("too_many_waits", "waiting requests", waits)
        self.bodies = Quota("too_many_bytes", "bytes of request bodies under way", _BYTES)
        self.answers = Quota("too_many_bytes", "bytes of unread answers", _BYTES)
        self.downloads = Quota("too_many_downloads", "downloads", dict.fromkeys(Kind, Share(2, 8)))
        # The server buffers the start of a large body while its sender is looked up.
        self.lookups_with_bodies = Quota("", "", {Kind.ANONYMOUS: Share(32, 64)})

        def queue(each: int, together: int, *within: Within, waiting: int = requests) -> Queue:
            return Queue(Share(max(1, each), max(1, together)), waiting, *within)

        right_of_way = RightOfWay()
        self._stop_switch = queue(1, 1, right_of_way)
        self._decisions = queue(1, 2)
        self.checks = queue(1, 1)
        """Readiness, and finding out whose a token or a cookie is."""
        self._without_database = queue(1, 1)

        half, quarter = threads // 2, threads // 4
        everyone = asyncio.Semaphore(threads), GivingWay(right_of_way)
        not_people = asyncio.Semaphore(max(1, threads - quarter))
        self._ordinary = {
            Kind.PERSON: queue(quarter, threads - quarter, *everyone),
            Kind.AGENT: queue(half, threads, not_people, *everyone),
            Kind.ANONYMOUS: queue(quarter, quarter, not_people, *everyone),
        }
        # Python would not finish them sooner side by side, and each would take memory and slow down the rest.
        self._costly = queue(1, half, not_people, *everyone)
        self._costly_until: dict[Caller, float] = {}
        self._live_pages = queue(1, quarter, *everyone)
        # With those that are parked, half the connections. Any more would lose theirs before they could be refused.
        self._arriving = queue(quarter, quarter, not_people, *everyone, waiting=min(requests, connections // 6))
        # Waits with news have a queue of their own, or a crowd that reconnects would hold up their answers.
        self._woken = queue(quarter, quarter, not_people, *everyone)
        self.download_chunks = queue(1, 1, not_people, *everyone)

    def queue_for_anyone(self, path: str) -> Queue | None:
        """For the paths that are answered alike whoever asks."""
        if path.removesuffix("/") == "/healthz" or path.startswith("/static/"):
            return self._without_database
        return self.checks if path.removesuffix("/") == "/readyz" else None

    def queue_for(self, caller: Caller, method: str, path: str) -> Queue:
        if caller.kind is Kind.PERSON:
            if path == "/stop":
                return self._stop_switch
            if method == "POST" and _DECIDING.fullmatch(path.removesuffix("/")):
                return self._decisions
        if time.monotonic() < self._costly_until.get(caller, 0):
            return self._costly
        return self.queue_for_anyone(path) or self._ordinary[caller.kind]

    def note_cost(self, caller: Caller, seconds: float) -> None:
        if caller.kind is Kind.AGENT and seconds > _COSTLY_SECONDS:
            self._costly_until[caller] = time.monotonic() + _COSTLY_REMEMBERED_SECONDS

    def queue_for_wait(self, caller: Caller, *, has_news: bool) -> Queue:
        if caller.kind is Kind.AGENT:
            return self._woken if has_news else self._arriving
        return self._live_pages if caller.kind is Kind.PERSON else self._ordinary[caller.kind]
