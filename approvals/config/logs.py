"""Formats the log: one redacted line for each record, as JSON or as text."""

import copy
import json
import logging
import sys
import threading
from collections.abc import Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from approvals.config import redaction

logger = logging.getLogger(__name__)


@dataclass(slots=True)
class RequestContext:
    """What the log may say about a request. Its path and query are left out, as they may contain a one-time link."""

    id: str
    route: str = "(none)"
    who: str | None = None


current_request: ContextVar[RequestContext | None] = ContextVar("current_request", default=None)


class Formatter(logging.Formatter):
    """Writes a record as one line, with the `fields` that were given in its `extra`."""

    def __init__(self, form: str = "json", secrets: Sequence[str] = ()) -> None:
        super().__init__()
        self._form, self._secrets = form, secrets

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        error = record.exc_info[1] if record.exc_info else None
        message = redaction.scrub(_message(record, error), self._secrets)
        trace = [redaction.scrub(line, self._secrets) for line in redaction.traceback_of(error)] if error else []
        fields: dict[str, Any] = {"request_id": current.id} if (current := current_request.get()) else {}
        fields |= getattr(record, "fields", {})
        if self._form == "json":
            head = {"time": time, "level": record.levelname, "logger": record.name, "pid": record.process}
            return json.dumps(head | {"message": message} | fields | ({"traceback": trace} if trace else {}))
        pairs = "".join(f" {name}={value}" for name, value in fields.items() if value is not None)
        lines = [f"{time} {record.levelname} {record.name}: {message}{pairs}", *(f"    {line}" for line in trace)]
        return "\n".join(map(_one_line, lines))


def take_over_stderr() -> None:
    """Sends warnings and uncaught exceptions to the log, since Python would print them without redaction."""
    logging.captureWarnings(True)

    def log(error: BaseException | None) -> None:
        if not isinstance(error, SystemExit):
            logger.critical("An exception was not caught", exc_info=error)

    sys.excepthook = lambda _kind, error, _traceback: log(error)
    threading.excepthook = lambda failure: log(failure.exc_value)
    sys.unraisablehook = lambda failure: log(failure.exc_value)


def _message(record: logging.LogRecord, error: BaseException | None) -> str:
    """Returns the record's message, without the paths and the exceptions' texts that libraries put into it."""
    record = copy.copy(record)
    if isinstance(record.args, tuple) and record.args and not record.name.startswith("approvals."):
        arguments = [redaction.describe(each) if isinstance(each, BaseException) else each for each in record.args]
        if hasattr(record, "request"):
            # The last argument of Django's message about a response is the path.
            arguments[-1] = current.route if (current := current_request.get()) else redaction.WITHHELD
        record.args = tuple(arguments)
    try:
        message = record.getMessage()
    except Exception:
        # Logging would print the arguments as they are.
        message = str(record.msg)
    # Celery and asyncio repeat the exception in their message.
    for each in redaction.with_causes(error):
        message = message.replace(repr(each), redaction.describe(each))
    return message


def _one_line(text: str) -> str:
    return "".join(each if each.isprintable() else each.encode("unicode_escape").decode() for each in text)
