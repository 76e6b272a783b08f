"""What Celery runs. Beat starts only the sweep and the tidying, and the sweep hands over whatever else waits."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from celery import Task, current_task
from django.db import InterfaceError, OperationalError, close_old_connections
from django.utils import timezone
from kombu.exceptions import OperationalError as BrokerError
from redis import RedisError

from approvals.accounts import inactivity, sign_ins
from approvals.cards import erasure
from approvals.cards import sweep as deadlines
from approvals.core import form_submissions, write_ahead_log
from approvals.matrices import backtests
from approvals.models import OutboxEntry
from approvals.notify import delivery, delivery_threads, dispatch, outbox
from approvals.worker.app import app

logger = logging.getLogger(__name__)

_sweeping = threading.Lock()
_spreading = threading.Lock()


@app.task(name="secondkey.sweep")
def sweep() -> None:
    with _using_the_database("The sweep"):
        # First, so that a long sweep in another thread keeps no message waiting.
        if not _spreading.locked() and OutboxEntry.objects.exists():
            _start(spread)
        _call_couriers()
        with _alone(_sweeping) as is_alone:
            if is_alone:
                deadlines.sweep()
                for backtest_id in backtests.lease_unattended():
                    _hand_over(backtest, backtest_id)


@app.task(name="secondkey.spread")
def spread() -> None:
    with _using_the_database("The outbox"), _alone(_spreading) as is_alone:
        if is_alone:
            while dispatch.dispatch():
                pass
            _call_couriers()


@app.task(name="secondkey.deliver")
def deliver(kind: str) -> None:
    with _using_the_database("The outbox"):
        delivery_threads.drain(kind, lambda: _start(deliver, kind))


@app.task(name="secondkey.tidy")
def tidy() -> None:
    with _using_the_database("Tidying"):
        delivery.tidy()
        sign_ins.tidy()
        inactivity.tidy()
        form_submissions.tidy()
        # While beat runs this itself, the timers wait for it.
        erasure.erase_old(seconds=1 if current_task and current_task.request.is_eager else 20)
        write_ahead_log.empty()


@app.task(name="secondkey.backtest")
def backtest(backtest_id: int) -> None:
    backtests.run(backtest_id)


def _call_couriers() -> None:
    for kind in outbox.ready(timezone.now()).values_list("kind", flat=True).distinct():
        _start(deliver, kind)


def _start(task: "Task[Any, None]", *arguments: object) -> None:
    """While beat runs the sweep itself, the broker is of no use, and asking it could keep the timers waiting."""
    if current_task and current_task.request.is_eager:
        threading.Thread(target=task.apply, args=[arguments], name=task.name, daemon=True).start()
    else:
        _hand_over(task, *arguments)


def _hand_over(task: "Task[Any, None]", *arguments: object) -> None:
    """If it is lost, a later sweep finds the same work. Beat has already said that Redis is down."""
    try:
        task.delay(*arguments)
    except (BrokerError, RedisError, OSError) as error:
        logger.info("%s waits for Redis: %s", task.name, error)


@contextmanager
def _alone(lock: threading.Lock) -> Iterator[bool]:
    """A long run must not fill the pool with others that want the same rows."""
    is_alone = lock.acquire(blocking=False)
    try:
        yield is_alone
    finally:
        if is_alone:
            lock.release()


@contextmanager
def _using_the_database(who: str) -> Iterator[None]:
    try:
        yield
    except (OperationalError, InterfaceError) as error:
        logger.error("%s cannot use the database: %s", who, error)
    finally:
        # Celery does this only for a worker, and beat may have run the task itself.
        close_old_connections()
