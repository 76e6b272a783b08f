"""Decides when a failed request is tried again, and when the client gives up."""

import contextlib
import random
import time
from datetime import datetime, timezone
from email.utils import parsedate_to_datetime

from secondkey_client._protocol.errors import Unavailable, logger
from secondkey_client._protocol.steps import NoReply, Sleep, Steps

FIRST_DELAY = 0.1
MAX_DELAY = 3.0


class RetryPolicy:
    """How many seconds a request may take, and for how many it is retried. `deadline` is on the monotonic clock."""

    def __init__(self, request_timeout: float, retry_for: float, deadline: float = float("inf")) -> None:
        self.request_timeout, self.retry_for, self.deadline = request_timeout, retry_for, deadline

    def timeout(self, long_poll: float) -> float:
        """Returns one request's timeout. The extra second lets a long poll that ends at the deadline answer."""
        return long_poll + min(self.request_timeout, max(self.deadline - time.monotonic() - long_poll, 0) + 1)


class Backoff:
    """Spaces the retries of one request by exponential backoff."""

    def __init__(self, retry_policy: RetryPolicy) -> None:
        self._retry_policy = retry_policy
        self._give_up_at: float | None = None
        self._delay = FIRST_DELAY

    def sleep_after(self, failure: NoReply) -> Steps[None]:
        """Sleeps until the next try, or raises if there is no time for one."""
        now, first = time.monotonic(), self._give_up_at is None
        if self._give_up_at is None:
            self._give_up_at = min(now + self._retry_policy.retry_for, self._retry_policy.deadline)
        # At random, so that agents who lost the same server do not all return at once.
        seconds = max(failure.retry_after, self._delay * random.uniform(0.5, 1))
        if now + seconds > self._give_up_at:
            raise unavailable(failure)
        if first:
            left = self._give_up_at - now
            logger().warning("Secondkey is unavailable (%s). Trying for %.0f s more.", failure.cause, left)
        self._delay = min(self._delay * 2, MAX_DELAY)
        yield Sleep(seconds)


def unavailable(failure: NoReply) -> Unavailable:
    when = f"in {failure.retry_after:.0f} seconds" if failure.retry_after >= 1 else "later"
    advice = f"Do not go ahead without it. Try again {when}, or tell a person."
    error = Unavailable(f"Secondkey is unavailable ({failure.cause}). {advice}", code="unavailable")
    error._retry_after = failure.retry_after
    return error


def parse_retry_after(retry_after: str | None) -> float:
    """Reads `Retry-After`, which holds either seconds or a date."""
    text = (retry_after or "").strip()
    if text.isdecimal():
        return float(text)
    with contextlib.suppress(ValueError, TypeError, OverflowError):
        return max((parsedate_to_datetime(text) - datetime.now(timezone.utc)).total_seconds(), 0)
    return 0
