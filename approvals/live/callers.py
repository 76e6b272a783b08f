"""Whose share a request counts against. It grants nothing: Django authenticates every request itself."""

import time
from collections import OrderedDict
from collections.abc import Callable
from contextlib import nullcontext, suppress
from hashlib import sha256
from typing import NamedTuple

from django.conf import settings
from django.db import Error as DatabaseError
from django.http import parse_cookie

from approvals.live import bodies
from approvals.live.bounds import Bounds
from approvals.live.refusals import Message
from approvals.live.shares import Caller, Full, Kind
from approvals.live.threads import Threads

LookUp = Callable[[Kind, str], Caller | None]
"""Finds the agent that has this token, or the person that has this cookie."""

_MOST_REMEMBERED = 30_000
# So that a revoked token soon stops using up the share of its agent.
_REMEMBERED_SECONDS = 60
_LOOKUP_WAIT_SECONDS = 5


class _Known(NamedTuple):
    caller: Caller
    until: float


class Callers:
    def __init__(self, look_up: LookUp, threads: Threads, bounds: Bounds) -> None:
        self._look_up, self._threads, self._bounds = look_up, threads, bounds
        self._known: OrderedDict[bytes, _Known] = OrderedDict()

    async def identify(self, scope: Message) -> Caller:
        """Before the body is read, so that made-up tokens earn no share of their own."""
        anonymous = Caller(Kind.ANONYMOUS, (scope.get("client") or ("",))[0])
        if self._bounds.queue_for_anyone(scope["path"]) or not (credential := _credential(scope)):
            return anonymous
        kind, secret = credential
        key = sha256(f"{kind} {secret}".encode()).digest()
        if known := self._known.get(key):
            if time.monotonic() < known.until:
                return known.caller
            # Its other requests go on meanwhile.
            self._remember(key, known.caller)
        buffering = self._bounds.lookups_with_bodies.holding(anonymous) if bodies.size(scope) else nullcontext()
        with suppress(Full, TimeoutError, DatabaseError), buffering:
            async with self._bounds.checks.turn((anonymous, kind), _LOOKUP_WAIT_SECONDS):
                if known or key not in self._known:
                    self._remember(key, await self._threads.run(self._look_up, kind, secret))
        return self._known[key].caller if key in self._known else anonymous

    def _remember(self, key: bytes, caller: Caller | None) -> None:
        self._known.pop(key, None)
        if caller:
            self._known[key] = _Known(caller, time.monotonic() + _REMEMBERED_SECONDS)
        if len(self._known) > _MOST_REMEMBERED:
            self._known.popitem(last=False)


def _credential(scope: Message) -> tuple[Kind, str] | None:
    """As in Django, a token counts only in the API, where it goes before a cookie."""
    words = dict(scope["headers"]).get(b"authorization", b"").decode("latin1").split()
    if scope["path"].startswith("/api/") and len(words) == 2 and words[0].lower() == "bearer":
        return Kind.AGENT, words[1]
    cookies = b"; ".join(value for name, value in scope["headers"] if name == b"cookie").decode("latin1")
    cookie = parse_cookie(cookies).get(settings.SESSION_COOKIE_NAME)
    return (Kind.PERSON, cookie) if cookie else None
