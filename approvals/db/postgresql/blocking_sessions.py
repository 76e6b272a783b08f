"""Ends the PostgreSQL transactions that keep an urgent change waiting, such as those of a frozen server.

An ended transaction can never commit, so it admits nothing afterwards. Its caller gets a 503 and asks again.
"""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psycopg
from django.db import connection

logger = logging.getLogger(__name__)

_GRACE_SECONDS = 0.2
_POLL_SECONDS = 0.1

REPEATABLE = "secondkey: repeatable"
"""The `application_name` of a transaction that will be done again if it is ended."""

# Another change of the policy is ended only if it is repeatable, or its process has gone silent. It may be a second
# stop, and nothing is admitted while it runs.
_END_BLOCKERS = """
    SELECT pid, pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE pid = ANY(pg_blocking_pids(%(waiting)s)) AND backend_type = 'client backend' AND (
        wait_event_type = 'Client' AND state_change < clock_timestamp() - make_interval(secs => %(grace)s)
        OR application_name = %(repeatable)s
        OR pid NOT IN (
            SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND classid = %(scope)s AND mode = 'ExclusiveLock'
        )
    )
"""


@contextmanager
def terminating(policy_scope: int) -> Iterator[None]:
    """Within it, any session that blocks this thread's connection beyond a grace period is terminated.

    A second connection does that, so that this one keeps its place in the lock's queue.
    """
    connection.ensure_connection()
    values = {"waiting": connection.connection.info.backend_pid, "grace": _GRACE_SECONDS, "scope": policy_scope}
    done = threading.Event()
    arguments = connection.get_connection_params(), values | {"repeatable": REPEATABLE}, done
    threading.Thread(target=_end_blockers, args=arguments, name="blockers", daemon=True).start()
    try:
        yield
    finally:
        done.set()


def _end_blockers(parameters: dict[str, Any], values: dict[str, Any], done: threading.Event) -> None:
    if done.wait(_GRACE_SECONDS):
        return
    try:
        # Not from the pool, whose connections may all be waiting behind the change.
        with psycopg.connect(**parameters, autocommit=True) as second:
            while not done.is_set():
                for pid, _was_ended in second.execute(_END_BLOCKERS, values):
                    logger.warning("Ended PostgreSQL's process %s, which held up a stop or a revocation.", pid)
                done.wait(_POLL_SECONDS)
    except psycopg.Error as error:
        logger.warning("A stop or a revocation has to wait for the lock: %s", str(error).partition("\n")[0])
