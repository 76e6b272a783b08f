"""Reads the sources of cards' lookups, in threads of their own and outside any transaction."""

import logging
import threading
from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

from admission.base.reasons import gettext_noop as _
from admission.policy import lookups
from admission.state.readings import Reading, ReadingPlan, SourceAnswer
from approvals.connections import calls

logger = logging.getLogger(__name__)

AT_ONCE = 32
"""So many readings of one connection run at once in a process. A slow source then delays only its own cards."""
_MOST_WAITING = 4 * AT_ONCE

_lock = threading.Lock()
_pools: dict[str, ThreadPoolExecutor] = {}
_under_way: Counter[str] = Counter()


def start(plan: ReadingPlan) -> Future[Reading]:
    """Begins all the plan's calls at once. Only this function uses the database, and none of its threads."""
    reading, answers = Future[Reading](), dict[str, SourceAnswer]()

    def note(name: str, answer: Future[SourceAnswer]) -> None:
        with _lock:
            answers[name] = answer.result()
            is_last = len(answers) == len(plan.fetches)
        if is_last:
            reading.set_result(Reading(plan, answers))

    for fetch in plan.fetches:
        _start_one(fetch, plan.environment).add_done_callback(partial(note, fetch.name))
    return reading


def busy_connections() -> list[str]:
    with _lock:
        return [name for name, count in _under_way.items() if count >= AT_ONCE]


def _start_one(fetch: lookups.Fetch, environment: str) -> Future[SourceAnswer]:
    name, failed = fetch.lookup.connection, Future[SourceAnswer]()
    try:
        endpoint = calls.endpoint(name, environment)
        with _lock:
            if _under_way[name] >= _MOST_WAITING:
                raise calls.CallFailed(_("Too many calls are waiting for this connection."))
            _under_way[name] += 1
            pool = _pools.get(name) or _pools.setdefault(name, ThreadPoolExecutor(AT_ONCE, "lookup"))
    except calls.CallFailed as failure:
        failed.set_result(SourceAnswer(failure=str(failure)))
        return failed
    return pool.submit(_read, endpoint, fetch, calls.deadline())


def _read(endpoint: calls.Endpoint, fetch: lookups.Fetch, deadline: float) -> SourceAnswer:
    try:
        return SourceAnswer(lookups.facts_in(calls.get(endpoint, fetch.path, deadline), fetch.lookup.keep))
    except (calls.CallFailed, ValueError) as failure:
        return SourceAnswer(failure=str(failure))
    except Exception as error:
        # Only its type: the message may quote the answer.
        logger.error("The lookup %s failed: %s", fetch.name, type(error).__name__)
        return SourceAnswer(failure=_("The answer could not be read."))
    finally:
        with _lock:
            _under_way[fetch.lookup.connection] -= 1
