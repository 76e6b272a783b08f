"""Checks a request's caller once more, under the lock.

A request is authenticated before it waits for the lock. A token may be revoked, or a person deactivated, during that
wait, and whoever did so has been told that it is done.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_check: ContextVar[Callable[[], None] | None] = ContextVar("check_of_the_caller", default=None)


@contextmanager
def checked_by(check: Callable[[], None] | None) -> Iterator[None]:
    """`check` raises if the caller has lost their access. None is for work that the server does on its own account."""
    token = _check.set(check)
    try:
        yield
    finally:
        _check.reset(token)


def check_again() -> None:
    """Call it while holding the policy lock, for which every change that takes a right away has to wait."""
    if check := _check.get():
        check()
