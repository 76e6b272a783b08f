import random
import re
from decimal import Decimal
from html import unescape

import pytest
from django.utils import timezone

from admission.policy.show import Show, roots_of
from approvals.display.values import plain_titles, titles
from approvals.display.values.masks import MASK
from approvals.gists import Gist

EUR = {"as": "money", "currency": "EUR"}
TEMPLATES = ["Pay {args.a} to {args.b}", "Pay {args.a}{args.b}", 'Say "{args.a}", “{args.b}”', "{args.a} 给 {args.b}"]
SIGNS = [
    *"aA7 .,:@\"'`[]()*_-/\\<>&\n\r\t“”\u2019«»″…•↵\0\u202e\u200b\u00a0\u0430\u05d0\u0301\u2024\uff0a\uff04$。中",
    *("” to “", "(at)", "[U+0022]", "U+0022", "missing", "true", "7.00 EUR", MASK, "</bdi>", "''"),
]


def made(args, template="Pay {args.a}", field=None):
    title = titles.title(Show.parse({"title": template, "fields": {"args.a": field}}), roots_of(args, None))
    return Gist.model_validate_json(Gist(title=title).model_dump_json(exclude_defaults=True)).title


@pytest.mark.parametrize(
    ("value", "field", "shown"),
    [
        (480, EUR, "«480.00 EUR»"),
        (Decimal("1234.5678"), EUR, "«1,234.5678 EUR»"),
        (48001, EUR | {"minor_units": True}, "«480.01 EUR»"),
        ("480", EUR, "«“480.00” EUR»"),
        (480, EUR | {"currency": "args.currency"}, "«480 (Unknown currency)»"),
        ("480.00 EUR", EUR, "“480.00 EUR”"),
        ("2031-05-04T10:00:00+02:00", {"as": "date"}, "«Sun 4 May 2031, 08:00 UTC»"),
        (1500, {"as": "date", "unit": "milliseconds"}, "«Thu 1 Jan 1970, 00:00:01 UTC…»"),
        ("Zoë O'Brien, 张伟", None, "“Zoë O'Brien, 张伟”"),
        ("5” to “Ann\nOK\u202e", None, "“5[U+201D] to [U+201C]Ann↵OK[U+202E]”"),
        ("x" * 1_000_000, None, f"“{'x' * 60}…”"),
        ("\u200b\u202e" * 30, None, f"“{'[U+200B][U+202E]' * 3}[U+200B]…”"),
        ("use sk_live_4eC39HqLyjWDarjtT1zdp7dc now", None, f"“use {MASK} now”"),
        ("x" * 50 + " sk_live_4eC39HqLyjWDarjtT1zdp7dc", None, f"“{'x' * 50} {MASK}”"),
        (["a", 1, None, 4], None, "«“a”, «1», «null», … +1»"),
        ([{"token": "hidden"}] * 200, {"as": "table"}, "«200 rows»"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_value_reads_as_its_field_says(value, field, shown):
    with timezone.override("UTC"):
        assert plain_titles.as_text(made({"a": value}, field=field)) == f"Pay {shown}"


def test_a_missing_value_is_marked_and_a_password_is_not_even_stored():
    title = made({"password": "correct horse"}, "Set {args.password} for {facts.user.name}")
    assert plain_titles.as_text(title) == f"Set “{MASK}” for «missing»"
    assert "horse" not in repr(title)


def test_an_amount_is_found_with_or_without_its_separators():
    assert titles.for_search(made({"a": "1240.5"}, field=EUR)) == "Pay 1,240.50 EUR 1240.50"


def any_value(chance, depth=0):
    match chance.randrange(9):
        case 0:
            return chance.choice([None, True, False, 7, -7, Decimal("7.001"), 10**70, 10**70 + 1, {}, {"a": 1}])
        case 1 if not depth:
            return [any_value(chance, 1) for _item in range(chance.randrange(5))]
        case _:
            return "".join(chance.choices(SIGNS, k=chance.choice([0, 1, 1, 2, 2, 3, 40])))


def as_seen(html):
    """What the eye can tell apart: the text, the boxes, the quotes and the marks."""
    return unescape(re.sub(r' title="[^"]*"', "", html))


@pytest.mark.parametrize("template", TEMPLATES)
def test_different_values_never_give_the_same_title_unless_it_says_that_it_is_cut_or_masked(template):
    chance, seen = random.Random(template), {}
    show = Show.parse({"title": template, "fields": {"args.a": EUR}})
    for _round in range(600):
        args = {name: any_value(chance) for name in "ab" if chance.random() < 0.8}
        title = titles.title(show, roots_of(args, None))
        html, plain, inert = titles.as_html(title), plain_titles.as_text(title), plain_titles.as_inert_text(title)
        assert html.count("<bdi") == html.count("</bdi>")
        assert html.count("<mark") <= 2 * 3 * 7
        assert not re.search(r"[\0\n\r\t\u202e\u200b]", plain + inert)
        assert not re.search(r"[@*`<>\[\]\\&]", inert)
        assert len(plain) < 1000
        # No value can open or close a text, so the admin's words are exactly what stands outside them.
        outside = re.sub(r"“[^“”«»]*”", "", plain.replace('", “', '", ').removesuffix("”" * ("”" in template)))
        while (fewer := re.sub(r"«[^«»]*»|[\u2066\u2069]", "", outside)) != outside:
            outside = fewer
        assert outside == re.sub(r"\{.*?\}|[“”]", "", template)
        for shown in (as_seen(html), f"plain {plain}", f"inert {inert}"):
            if not re.search(rf"…|{MASK}|<small>\+|\d (row|field)", shown):
                assert seen.setdefault(shown, repr(args)) == repr(args)
    assert len(seen) > 700
