"""What the decorator takes, and what its card shows of each kind of argument."""

import enum
import functools
import re
from collections import deque
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from ipaddress import ip_interface
from pathlib import PurePosixPath

import pytest
from pydantic import BaseModel, Field, HttpUrl, RootModel, SecretStr, v1
from secondkey_client.testing import FakeSecondkey


class Transfer(BaseModel, extra="allow"):
    amount: Decimal
    account: str = Field(exclude=True)


class Older(v1.BaseModel):
    name: str


@dataclass
class Batch:
    rows: object


class Abridged:
    def __str__(self):
        return "[1 2 ... 999]"


@pytest.fixture
def fake():
    fake = FakeSecondkey()
    fake.will_approve()
    return fake


def keep(value):
    return value


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        (Transfer(amount=5, account="mine", note="more"), {"amount": 5, "account": "mine", "note": "more"}),
        (Older(name="ada"), {"name": "ada"}),
        (RootModel[list[int]]([1]), [1]),
        (Batch(deque([PurePosixPath("a/b")])), {"rows": ["a/b"]}),
        ({"b", "a"}, ["a", "b"]),
        ({1: "one"}, {"1": "one"}),
        ({date(2030, 1, 2): timedelta(minutes=1)}, {"2030-01-02": 60}),
        (enum.Enum("Currency", {"EURO": "EUR"}, type=str).EURO, "EUR"),
        (HttpUrl("https://example.com/a"), "https://example.com/a"),
        ([ip_interface("192.0.2.1/24"), re.compile("a+"), b"text"], ["192.0.2.1/24", "a+", "text"]),
        (SecretStr("hunter2"), "**********"),
    ],
)
def test_a_rich_value_is_shown_as_json_runs_as_given_and_takes_no_edit(fake, value, shown):
    assert fake.guard(keep)(value) == value
    card = fake.cards[0].data["card"]
    assert (card["action"]["args"], card["editable"]) == ({"value": shown}, False)


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (Batch(iter([1])), "args.value.rows is an iterator"),
        (Abridged(), "args.value is a Abridged"),
        (Batch, "args.value is a type"),
        ({1: "a", "1": "b"}, "two keys"),
        (b"\xff", "not UTF-8"),
    ],
)
def test_a_value_that_cannot_be_shown_whole_gets_no_card(fake, value, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        fake.guard(keep)(value)
    assert not fake.cards


def test_options_count_however_the_guard_is_called(fake):
    fake.guard(keep, environment="production", ignore="value")(1)
    fake.guard(tool="notes.keep")(keep)(1)
    direct, named = (each.data["card"] for each in fake.cards)
    assert (direct["environment"], direct["action"]) == ("production", {"tool": "keep", "args": {}})
    assert named["action"]["tool"] == "notes.keep"


def test_a_partial_is_refused_since_its_card_would_lack_arguments(fake):
    with pytest.raises(TypeError, match="This is a partial"):
        fake.guard("notes.keep")(functools.partial(keep, 1))
