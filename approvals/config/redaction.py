"""Keeps secrets out of the log, and also what agents wrote, since an argument may be somebody's secret."""

import os
import re
import traceback
from collections.abc import Iterable, Iterator

from django.db import InterfaceError, OperationalError
from pydantic import ValidationError

WITHHELD = "(withheld)"
_LONGEST = 4000
_NEVER_SHOWN = re.compile(
    r"(?<=://)\S+"  # Any part of an address may be its secret.
    r"|(?<=\?)[\w.%-]+=\S*"
    r"|(?<=Bearer )\S+"
    r"|(?<=skey_)\w+"
    # These are where pydantic and PostgreSQL quote the value that they refused.
    r"|(?<=input_value=).*"
    r"|(?<=^DETAIL:  )[\s\S]*"
    r"|(?<=^CONTEXT:  )[\s\S]*",
    re.MULTILINE,
)


def scrub(text: str, secrets: Iterable[str]) -> str:
    for secret in filter(None, secrets):
        text = text.replace(secret, WITHHELD)
    return _NEVER_SHOWN.sub(WITHHELD, text[:_LONGEST])


def describe(error: BaseException) -> str:
    """Names an exception. Its text may quote the value that caused it, so only harmless kinds keep theirs."""
    kind = type(error)
    name = f"{kind.__module__}.{kind.__qualname__}".removeprefix("builtins.")
    if isinstance(error, OperationalError | InterfaceError | NameError | ImportError):
        first_line = str(error).partition("\n")[0]
        return f"{name}: {first_line}"
    if isinstance(error, OSError) and isinstance(error.errno, int) and error.errno > 0:
        return f"{name}: {os.strerror(error.errno)}"
    if isinstance(error, ValidationError):
        return f"{name}: {', '.join(sorted({each['type'] for each in error.errors()}))}"
    return name


def with_causes(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)


def traceback_of(error: BaseException) -> list[str]:
    """Returns a traceback with places and no values. The first cause comes first, as in Python's own."""
    lines = []
    for each in reversed(list(with_causes(error))):
        lines.append("Traceback (most recent call last):")
        frames = traceback.walk_tb(each.__traceback__)
        lines += [f"  {frame.f_code.co_filename}:{line} in {frame.f_code.co_name}" for frame, line in frames]
        lines.append(describe(each))
    return lines
