"""What can be read back exactly cannot look like another action."""

from decimal import Decimal

import pytest
from hypothesis import given, settings, strategies as st

from admission.base import jsontext
from approvals.display.values.json_html import value_html
from tests.approvals.display.reader import parse, read
from tests.approvals.display.shown import html_of
from tests.support.specimens import MATRIX, specimens

PIECES = [
    " ", "\n", "\r\n", "\r", "\t", " " * 41, "\n" * 6, " \n" * 5, "\r\n" * 5, "\t " * 12, '"', "'", "\\", "<b>",
    "\u200b", "\u202e", "\xa0", "\x1b", "\x7f", "U+200B", "p\u0430y", "שלום", "😀\ufe0f", "\u0301", "rm -rf /", "$(id)",
    "# c", "-- c", ";", "SELECT 1 FROM t", "+", "-", "@@ -1 +1 @@\n", "token=", "abcd1234", "Bearer ", "x" * 401,
    "&amp;", "a\nb\nc\nd\ne\nf\ng\nh\ni\nj\nk\nl\nm\n",
]  # fmt: skip
texts = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=7).map("".join)
scalars = st.none() | st.booleans() | st.integers() | st.decimals(allow_nan=False, allow_infinity=False) | texts
keys = texts | st.sampled_from(["password", "command", "subject", "to", "body", "old", "new", "path", "content"])
data = st.recursive(scalars, lambda each: st.lists(each) | st.dictionaries(keys, each), max_leaves=8)
edits = st.builds(lambda a, b, c, d: {"old_string": a + b + d, "new_string": a + c + d}, texts, texts, texts, texts)
FORMS = {
    "shell": st.fixed_dictionaries({"command": texts}),
    "sql": st.fixed_dictionaries({"sql": texts}),
    "argv": st.lists(texts).map(lambda words: {"argv": ["sh", "-c", *words]}),
    "edit": edits,
    "edits": st.fixed_dictionaries({"edits": st.lists(edits, max_size=2)}),
    "file": st.fixed_dictionaries({"path": st.sampled_from(["a.py", "a.yml", "a.js", "a.json"]), "content": texts}),
    "patch": texts.map(lambda text: {"input": "@@ -1 +1 @@\n" + text}),
    "message": st.fixed_dictionaries({"to": data, "subject": texts, "body": texts}),
    "long list": st.lists(scalars, min_size=1, max_size=3).map(lambda items: {"ids": items * 25}),
    "nested": st.dictionaries(keys, data, max_size=4),
}

amounts = scalars | st.sampled_from([45, "45", "45.00", Decimal("10.005"), -3, 10**70, "1,200", Decimal("1E+3")])
moments = scalars | st.sampled_from(["2027-03-04", "2027-03-04T10:00:00.5+01:00", "2027-03-04 10:00", 1_800_000_000])
markup = st.lists(st.sampled_from(["<p>", "<a href='//x'>", "</a>", "<!--", "&#x200b;"]) | texts, max_size=4).map(
    "".join
)
mails = st.fixed_dictionaries({}, optional={"to": data, "bcc": texts, "subject": texts, "body": markup, "x": data})
rows = st.fixed_dictionaries({}, optional={"sum": amounts, "at": moments, "note": data})
tables = st.lists(rows | data, max_size=4) | st.lists(st.lists(scalars, max_size=2) | scalars, max_size=3)
COLUMNS = {"sum": {"label": "Sum", "as": "money", "currency": "EUR"}, "at": {"as": "date"}}
SHOWN = {
    "money": (amounts, {"as": "money", "currency": "EUR", "link": "https://shop.example/{args.a}"}),
    "minor units": (amounts, {"as": "money", "currency": "JPY", "minor_units": True}),
    "date": (moments, {"as": "date", "unit": "seconds"}),
    "sql": (texts | st.lists(texts, max_size=2), {"as": "sql"}),
    "mail": (mails | markup, {"as": "email"}),
    "table": (tables, {"as": "table", "columns": COLUMNS}),
    "long table": (tables.map(lambda items: items * 7), {"as": "table"}),
    "wide table": (data.map(lambda last: [dict.fromkeys("abcdefghijklm", 1) | {"z": last}]), {"as": "table"}),
}


def assert_same(found, sent):
    # Python holds True equal to 1, and JSON does not.
    assert jsontext.canonical(found) == jsontext.canonical(sent)


@pytest.mark.parametrize("form", FORMS)
@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.data())
def test_every_form_can_be_read_back(form, drawn):
    args = drawn.draw(FORMS[form])
    assert_same(read(parse(value_html(args))), args)


@pytest.mark.parametrize("form", SHOWN)
@settings(derandomize=True, max_examples=20, deadline=None)
@given(st.data())
def test_every_form_of_a_show_can_be_read_back(form, drawn):
    fitting, field = SHOWN[form]
    args = drawn.draw(st.fixed_dictionaries({"a": fitting, "b": st.fixed_dictionaries({"c": scalars | fitting})}))
    args["b"] |= drawn.draw(st.dictionaries(keys, scalars, max_size=1))
    fields = {"args.b.c": field, "args.missing": "Missing", "args.a": field | {"label": "A"}}
    assert_same(read(parse(html_of(args, fields))), args)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.one_of(*FORMS.values(), mails), st.data())
def test_any_arguments_can_be_read_back_under_any_show(args, drawn):
    paths = st.sampled_from(["args", *(f"args.{key}" for key in args if key.isascii() and key.isidentifier())])
    forms = st.sampled_from(["Label", {"as": "email"}, *(field for _values, field in SHOWN.values())])
    fields = drawn.draw(st.dictionaries(paths.filter(lambda path: len(path) < 50), forms, max_size=3))
    assert_same(read(parse(html_of(args, fields))), args)


@pytest.mark.parametrize("piece", PIECES)
def test_a_value_too_large_to_lay_out_can_be_read_back(piece):
    args = {"text": "x\n" * 9_000 + piece, piece: [1, "1"]}
    shown = parse(value_html(args))
    assert shown.find("bulk")
    assert_same(read(shown), args)


def test_the_specimens_can_be_read_back_from_their_pages(site):
    site.apply_matrix(MATRIX)
    robot, ada = site.agent(), site.person()
    for name, card in specimens().items():
        state = robot.submit(card)
        assert state["status"] == "requires_approval", name
        [shown] = parse(ada.http.get(f"/cards/{state['id']}").text).find("arguments")
        if args := card["action"].get("args"):
            assert_same(read(shown), args)
        else:
            assert shown.text.strip() == "No arguments."
