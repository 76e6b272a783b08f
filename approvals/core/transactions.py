"""Opens write transactions, and checks the request's caller once more under the lock.

A request is authenticated before it waits for the lock. A token may be revoked, or a person deactivated, during that
wait, and whoever did so has already seen it confirmed.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from django.db import transaction

from approvals.core import secret_key
from approvals.db.locks import Scope, acquire, sqlite_write_lock
from approvals.live import worker_wakeups

_check: ContextVar[Callable[[], None] | None] = ContextVar("check_of_the_caller", default=None)


@contextmanager
def checked_by(check: Callable[[], None] | None) -> Iterator[None]:
    """Sets the check that raises if the caller has lost their access. Pass None for the server's own work."""
    token = _check.set(check)
    try:
        yield
    finally:
        _check.reset(token)


def check_again() -> None:
    """Checks the caller. Call it under the policy lock, for which every change that removes a right has to wait."""
    if check := _check.get():
        check()


@contextmanager
def writing(*, changes_policy: bool = False, checks_key: bool = True, wakes_worker: bool = True) -> Iterator[None]:
    """A transaction under the policy lock. `policy.in_force` checks the key too, so its callers skip that here."""
    with sqlite_write_lock(), transaction.atomic():
        acquire(Scope.POLICY, shared=not changes_policy)
        if checks_key:
            secret_key.require(secret_key.stored_fingerprint())
        check_again()
        # Once is enough, and the caller may go on to change their own rights.
        with checked_by(None):
            yield
        if wakes_worker:
            # Any write may have left work or an earlier deadline behind.
            worker_wakeups.wake_on_commit()
