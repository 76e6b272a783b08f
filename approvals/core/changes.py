"""What every change to the installation has in common: it has an author, and open cards feel it."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any

from django.db import transaction
from django.utils import timezone

from admission.admin import second_admin
from approvals.core import events, standing_approvals, transactions
from approvals.core.identities import admins
from approvals.live import parking, wakeups
from approvals.models import Author, AuthorKind, Card, Event, Installation

_without_author = ContextVar("without_author", default=(AuthorKind.COMMAND, ""))


@contextmanager
def as_system(name: str = "") -> Iterator[None]:
    """Within it, what has no author is not the command line's doing."""
    token = _without_author.set((AuthorKind.SYSTEM, name))
    try:
        yield
    finally:
        _without_author.reset(token)


@contextmanager
def changing() -> Iterator[None]:
    """No card's transaction runs beside this one."""
    with transactions.writing(changes_policy=True):
        yield
        Installation.objects.update(stamp=uuid.uuid4())
        standing_approvals.end_for_change()
        announce(parking.INSTALLATION)


def check_admin(author: Author) -> None:
    """Call it under the lock, since the role may have gone while the request waited for that."""
    if author and author.username not in admins():
        raise second_admin.not_an_admin()


def announce(topic: str) -> None:
    transaction.on_commit(partial(wakeups.announce, topic), robust=True)


def record(event_type: str, author: Author, *records: object, **data: Any) -> None:
    kind, name = (AuthorKind.PERSON, author.username) if author else _without_author.get()
    events.add(Event(type=event_type, actor_kind=kind, actor=name, data=data, at=timezone.now()), records)


def route_open_cards_again(**only: Any) -> None:
    """Makes them due. The sweep routes them, and so does whoever reads one first."""
    now = timezone.now()
    Card.objects.filter(is_open=True, due_at__gt=now, **only).update(due_at=now)
