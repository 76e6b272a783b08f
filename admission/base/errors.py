"""The exceptions that refuse a request."""

from collections.abc import Sequence
from dataclasses import dataclass

from admission.base.reasons import Reason, gettext_noop as _, reason

Path = tuple[str | int, ...]


@dataclass(frozen=True)
class FieldError:
    path: Path
    detail: str
    line: int | None = None

    @property
    def pointer(self) -> str:
        """The path as an RFC 6901 JSON pointer."""
        return "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in self.path)

    def __str__(self) -> str:
        place = [f"line {self.line}"] if self.line else []
        return ": ".join([*place, *([self.pointer] if self.path else []), self.detail])


class Refusal(Exception):
    def __init__(self, why: Reason) -> None:
        super().__init__(why.message)
        self.reason = why

    @property
    def code(self) -> str:
        return self.reason.code


class Invalid(Refusal):
    """The request is malformed, whatever the card's state."""

    def __init__(self, errors: Sequence[FieldError], code: str = "invalid") -> None:
        super().__init__(reason(code, _("The request is not valid. %(errors)s"), errors=" ".join(map(str, errors))))
        self.errors = tuple(errors)


class Forbidden(Refusal):
    """This person may not do that."""


class Conflict(Refusal):
    """The present state does not allow the request. `details` are extra fields for the response."""

    def __init__(self, why: Reason, **details: object) -> None:
        super().__init__(why)
        self.details = details


class OverLimit(Refusal):
    """A rate or size limit was reached, and the same request may succeed later."""

    def __init__(self, why: Reason, retry_after: int) -> None:
        super().__init__(why)
        self.retry_after = retry_after


class Unavailable(OverLimit):
    """Something that the request depends on does not answer, and the same request may succeed later."""


def invalid(*path: str | int, detail: str) -> Invalid:
    return Invalid([FieldError(path, detail)])
