import re

import pytest

from tests.approvals.display.reader import parse
from tests.approvals.display.shown import html_of, shown, texts

MAIL = {"body": "Hello", "bcc": "x@other.example", "subject": "Hi", "to": ["a@shop.example", "b@shop.example"]}
UNCOUNTED = "The recipients could not be counted. Read each one."


@pytest.mark.parametrize(
    ("args", "paths"),
    [(MAIL, ["args"]), (MAIL, ["args.body"]), (MAIL, ["args.to", "args.body"]), ({"m": MAIL}, ["args.m"])],
)
def test_a_mail_reads_the_same_however_it_is_sent(args, paths):
    found = parse(html_of(args, {path: {"as": "email"} for path in paths}))
    [mail] = found.find("mail")
    assert texts(mail, "label") == ["To", "Bcc", "Subject", "Body"]
    assert texts(found, "gloss") == ["3 recipients · @other.example, @shop.example 1 in Bcc"]


@pytest.mark.parametrize(
    ("to", "said"),
    [
        ('"Doe, Ann" <a@x.example>; b@x.example,', "2 recipients · @x.example"),
        ('"boss@shop.example" <a@x.example>', "1 recipient · @x.example"),
        ([{"name": "Ann", "email": "a@x.example"}], "1 recipient · @x.example"),
        *((each, UNCOUNTED) for each in ("a@x.example b@y.example", "a@x.example\nBcc: b@y.example", "(" * 5000, [7])),
    ],
    ids=lambda value: str(value)[:40],
)
def test_recipients_are_counted_or_said_not_to_be(to, said):
    assert texts(shown({"to": to}, form="email"), "gloss") == [said]


def test_a_plain_text_with_comparisons_is_not_taken_for_html():
    found = shown({"body": "If a<b and c>d, stop."}, form="email")
    assert (texts(found, "preview"), texts(found, "letter")) == ([], ["If a<b and c>d, stop."])


def test_a_text_with_headers_has_its_recipients_counted():
    found = shown("To: a@x.example,\r\n b@x.example\r\nSubject: Hi\r\n\r\nHello", form="email")
    assert texts(found, "gloss") == ["2 recipients · @x.example"]


@pytest.mark.parametrize(
    ("body", "seen"),
    [
        ('<a href="https://x.example/?a&amp;b">shop.example</a>', "shop.example links to https://x.example/?a&b"),
        ("<a href=//x.example>never closed", "never closed links to //x.example"),
        ('<p style="DISPLAY: none">psst</p>', "styled as hidden: psst"),
        ('<p style="color:#fff;font-size:0.9em">psst</p>', "psst"),
        (
            '<img src="https://x.example/p.gif" onerror=go()>',
            "image, not loaded https://x.example/p.gif attribute onerror=go()",
        ),
        ('<p style="background:url(//x.example)">a</p>', "attribute style=background:url(//x.example) a"),
        ("<b>a</b><!-- psst --><script>go()</script>", "a<!-- psst --><script>go()</script>"),
        ("<b>a</b>&#x200b;&#" + "9" * 9 + ";", "aU+200B&#999999999;"),
    ],
)
def test_html_is_inert_and_hides_nothing(body, seen):
    html = html_of({"body": body}, {"args.body": {"as": "email"}})
    assert texts(parse(html), "preview") == [seen]
    assert not re.search(r"<(a|img|script|style|iframe)\b|<[^>]*\b(src|href|style)=", html)


def test_an_address_under_any_name_is_a_recipient():
    args = {"customer": "a@x.example", "cc": "b@x.example", "note": "Hello"}
    found = parse(html_of(args, {"args.note": {"as": "email"}, "args.customer": {"as": "email"}}))
    assert texts(found, "path") == ["", "customer", "note"]
    assert texts(found, "gloss") == ["2 recipients · @x.example"]
