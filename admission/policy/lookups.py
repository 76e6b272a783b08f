"""Lookups: facts that Secondkey fetches itself, from an address that the admin wrote and the agent's values fill in.

Invariant: a value fills one path segment or one query value. It can never change the host or leave the path.
"""

import re
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from hashlib import sha256
from typing import Annotated, Any
from urllib.parse import quote, unquote

from pydantic import AfterValidator, Field

from admission.base import amounts, jsontext, limits
from admission.base.errors import Invalid
from admission.base.reasons import clipped, phrase
from admission.base.schema import Document, Duration, Many, Name, PathText
from admission.base.spelling import one_spelling
from admission.policy.conditions import Failure

_PLACEHOLDER = re.compile(r"\{\s*(args(?:\.[^.{}\s]+)+)\s*\}")
_LITERAL = re.compile(r"(?:[A-Za-z0-9\-._~!$&'()*+,;=:@/?\[\]]|%[0-9A-Fa-f]{2})*")
_IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_LONGEST_VALUE = 1000
_ABSENT = object()


def _checked_name(name: str) -> str:
    if not _IDENTIFIER.fullmatch(name):
        raise ValueError(phrase("A lookup's name may have only letters, digits and _, so that conditions can read it."))
    return name


def _checked_path(template: str) -> str:
    """Checks the admin's own part of an address."""
    # A stand-in for each value, which no check below objects to.
    path, _mark, query = _PLACEHOLDER.sub("\0", template).partition("?")
    if not path.startswith("/") or path.startswith("//"):
        raise ValueError(phrase("A path begins with one /, as in /orders/{args.order}. The connection gives the host."))
    if "{" in path + query or "}" in path + query:
        raise ValueError(phrase("A placeholder names one argument, as {args.order} or {args.customer.id} does."))
    if not all(map(_LITERAL.fullmatch, f"{path}?{query}".split("\0"))):
        raise ValueError(phrase("This path has a character that must be percent-encoded, such as a space or #."))
    if _climbs(path):
        raise ValueError(phrase("A path must not have a . or .. segment."))
    if any("\0" in parameter.partition("=")[0] for parameter in query.split("&")):
        raise ValueError(phrase("In a query, a placeholder can only be a value, as in ?order={args.order}."))
    return template


def _checked_field(name: str) -> str:
    if not all(name.split(".")):
        raise ValueError(phrase("Name a field as total, or as customer.name for one inside another."))
    return name


LookupName = Annotated[Name, AfterValidator(_checked_name)]


class HttpLookup(Document):
    connection: Name
    path: Annotated[PathText, AfterValidator(_checked_path)]
    """What is added to the connection's address. Each placeholder, such as `{args.order}`, is filled in encoded."""
    keep: Annotated[Many[Annotated[Name, AfterValidator(_checked_field)]], Field(min_length=1, max_length=100)]
    """The fields of the answer that become facts. A name that leads through a list is taken from each item."""
    max_age: Duration = timedelta(minutes=10)
    """While people have the card, the facts are read again once they are this old."""

    @property
    def arguments(self) -> list[str]:
        return _PLACEHOLDER.findall(self.path)


@dataclass(frozen=True)
class Fetch:
    """One lookup, filled in for one card."""

    name: str
    lookup: HttpLookup
    path: str
    address: str
    """A plain hash that is equal wherever two cards may mean the same thing at the same source."""

    @property
    def identity(self) -> str:
        """A plain hash that is equal exactly where the same facts would be read."""
        return _hashed(self.lookup.connection, self.path, *sorted(self.lookup.keep))


def filled_in(name: str, lookup: HttpLookup, args: dict[str, Any]) -> Fetch | Failure:
    values = {}
    for argument in lookup.arguments:
        if isinstance(value := _text_of(argument, args), Failure):
            return value
        values[argument] = value
    path = _PLACEHOLDER.sub(lambda found: quote(values[found[1]], safe=""), lookup.path)
    if _climbs(path.partition("?")[0]):
        return Failure("an argument would lead out of its path")
    # The source may well take `A-7` and `a-7`, or `7` and `007`, for the same order.
    meant = _PLACEHOLDER.sub(lambda found: one_spelling(values[found[1]]), lookup.path)
    return Fetch(name, lookup, path, _hashed(lookup.connection, meant))


def _text_of(argument: str, args: dict[str, Any]) -> str | Failure:
    value: Any = args
    for step in argument.split(".")[1:]:
        value = value.get(step, _ABSENT) if isinstance(value, dict) else _ABSENT
    if value is _ABSENT:
        return Failure(f"{clipped(argument)} is missing")
    if type(value) in (int, Decimal):
        value = amounts.format_amount(Decimal(value))
    if not isinstance(value, str):
        return Failure(f"{clipped(argument)} is no text or number")
    if len(value) > _LONGEST_VALUE:
        return Failure(f"{clipped(argument)} is longer than the limit of {_LONGEST_VALUE} characters")
    return value if value.strip() else Failure(f"{clipped(argument)} is empty")


def _climbs(path: str) -> bool:
    """Whether any server could find a . or .. segment in it. Some decode twice, take \\ for /, or drop a `;part`."""
    while (decoded := unquote(path)) != path:
        path = decoded
    return any(re.fullmatch(r"\.\.?", each.strip()) for each in re.split(r"[/\\;?#\x00]", one_spelling(path)))


def _hashed(*parts: str) -> str:
    return sha256(jsontext.canonical(["lookup", *parts]).encode()).hexdigest()


def facts_in(body: bytes, keep: tuple[str, ...]) -> Any:
    """Returns the kept fields of an answer, digit for digit. Raises ValueError with a cause that quotes none of it."""
    try:
        document = jsontext.loads(body)
    except Invalid:
        raise ValueError(phrase("The answer is not valid JSON.")) from None
    if (facts := _kept(document, [name.split(".") for name in keep])) is _ABSENT or facts == {}:
        raise ValueError(phrase("The answer has none of the fields that are to be kept."))
    if len(jsontext.dumps(facts).encode()) > limits.FACTS_BYTES:
        raise ValueError(phrase("The kept fields are larger than the limit of 64 KiB."))
    return facts


def _kept(value: Any, names: list[list[str]]) -> Any:
    if [] in names or value is None:
        return value
    if isinstance(value, list):
        return [kept for each in value if (kept := _kept(each, names)) is not _ABSENT]
    if not isinstance(value, dict):
        return _ABSENT
    present = dict.fromkeys(first for first, *_rest in names if first in value)
    members = {key: _kept(value[key], [rest for first, *rest in names if first == key]) for key in present}
    return {key: each for key, each in members.items() if each is not _ABSENT}
