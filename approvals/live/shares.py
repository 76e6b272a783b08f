"""Shares out what a process has only so much of. Used only from the event loop.

Every bound has one form: so much for one caller, and so much for all callers of a kind. A `Quota` refuses what goes
past it, and a `Queue` makes it wait.
"""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Hashable, Iterator, Mapping
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, contextmanager
from enum import Enum, auto
from typing import NamedTuple

Within = AbstractAsyncContextManager[None]


class Kind(Enum):
    PERSON = auto()
    AGENT = auto()
    ANONYMOUS = auto()


class Caller(NamedTuple):
    kind: Kind
    name: str
    """The id of a person or an agent, however many sign-ins or tokens they have. For anyone else, the address."""


class Share(NamedTuple):
    each: int
    together: int


class Full(Exception):
    """The caller has used up its own share. Or else, with no `code`, others have used up what there is."""

    def __init__(self, code: str = "", detail: str = "The server is busy.") -> None:
        self.code, self.detail = code, detail


class Quota:
    def __init__(self, code: str, unit: str, shares: Mapping[Kind, Share]) -> None:
        self._code, self._unit, self._shares = code, unit, shares
        self._used: Counter[Caller | Kind] = Counter()

    def take(self, caller: Caller, amount: int = 1) -> None:
        """An amount that is larger than a whole share is granted to a caller who holds nothing else."""
        share, own, all_of_kind = self._shares[caller.kind], self._used[caller], self._used[caller.kind]
        if own and own + amount > share.each:
            raise Full(self._code, f"One caller may have {share.each} {self._unit} at once.")
        if all_of_kind and all_of_kind + min(amount, share.each) > share.together:
            raise Full
        self._add(caller, amount)

    def give_back(self, caller: Caller, amount: int = 1) -> None:
        self._add(caller, -amount)

    @contextmanager
    def holding(self, caller: Caller, amount: int = 1) -> Iterator[None]:
        self.take(caller, amount)
        try:
            yield
        finally:
            self.give_back(caller, amount)

    def _add(self, caller: Caller, amount: int) -> None:
        for key in (caller, caller.kind):
            self._used[key] += amount
            if not self._used[key]:
                del self._used[key]


class Queue:
    """Callers take turns: only `share.each` requests of one caller stand in line, and its others wait behind those.

    `within` are what a turn is taken within as well: larger pools, and last of all the right of way.
    """

    def __init__(self, share: Share, most_waiting: int, *within: Within) -> None:
        self._each, self._most_waiting = share.each, most_waiting
        self._pools = (asyncio.Semaphore(share.together), *within)
        self._own: dict[Hashable, asyncio.Semaphore] = {}
        self._requests: Counter[Hashable] = Counter()

    @asynccontextmanager
    async def turn(self, caller: Hashable, timeout: float | None = None) -> AsyncIterator[None]:
        """`timeout` limits the wait for the turn, and raises `TimeoutError`."""
        if self._requests[caller] >= self._most_waiting:
            raise Full("too_many_requests", f"One caller may have {self._most_waiting} requests under way at once.")
        if caller not in self._own:
            self._own[caller] = asyncio.Semaphore(self._each)
        self._requests[caller] += 1
        try:
            async with AsyncExitStack() as held:
                async with asyncio.timeout(timeout):
                    for pool in (self._own[caller], *self._pools):
                        await held.enter_async_context(pool)
                yield
        finally:
            self._requests[caller] -= 1
            if not self._requests[caller]:
                del self._requests[caller], self._own[caller]
