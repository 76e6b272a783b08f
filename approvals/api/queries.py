"""The query strings of the API. They are read as strictly as a body, so that a misspelt filter is not ignored."""

from typing import Annotated, Any, Self
from uuid import UUID

from pydantic import Field, field_validator
from rest_framework.request import Request

from admission.base import jsontext, limits
from admission.base.errors import invalid
from admission.base.schema import Document, Label, Name
from admission.card.lifecycle import Status

Seq = Annotated[int, Field(ge=0, lt=2**31)]
Seconds = Annotated[float, Field(ge=0, le=limits.WAIT_SECONDS, allow_inf_nan=False)]


class Query(Document):
    @classmethod
    def read(cls, request: Request) -> Self:
        if not request._request.META.get("QUERY_STRING"):
            return cls.parse({})
        given = dict(request.query_params.lists())
        first_values = {name: values[0] for name, values in given.items()}
        jsontext.check(first_values)
        if repeated := [name for name, values in given.items() if len(values) > 1]:
            raise invalid(repeated[0], detail="This parameter is given twice.")
        return cls.parse(first_values)


class Submitting(Query):
    admit: Label | None = None
    """The name of an attempt. If the card needs nobody, it is admitted at once, as its own preflight."""

    @field_validator("admit", mode="before")
    @classmethod
    def _is_named(cls, attempt: Any) -> Any:
        if not attempt.strip():
            raise ValueError("Name the attempt, as in ?admit=try-1.")
        return attempt


class Reading(Query):
    wait: Seconds = 0
    """Delay the answer for up to this many seconds while `next` is `wait`."""
    after: Seq | None = None
    """With `wait`: delay it only while `seq` is not above this."""


class Waiting(Query):
    run: Name
    wait: Seconds = 0
    """Delay the answer for up to this many seconds while its `version` equals `after`."""
    after: Name | None = None
    """The `version` of the answer before."""


class Listing(Query):
    key: Name | None = None
    key_prefix: Name | None = None
    open: bool | None = None
    run: Name | None = None
    status: Status | None = None
    cursor: UUID | None = None
    """From the `next` of the page before."""

    @field_validator("status", mode="before")
    @classmethod
    def _any_case(cls, status: Any) -> Any:
        return status.strip().lower()


class Timeline(Query):
    cursor: Seq = 0
    """Only events whose `seq` is above this."""
