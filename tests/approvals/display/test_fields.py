import re

import pytest

from admission.base.jsontext import canonical
from approvals.display.values.json_html import mask_count
from approvals.display.values.oversized import MOST_ELEMENTS
from tests.approvals.display.reader import parse, read
from tests.approvals.display.shown import html_of, texts
from tests.support.business_cards import MATRIX, business_cards

LINK = {"link": "https://admin.shop.example/orders/{args.order}"}


def test_fields_come_first_in_the_admins_order():
    found = parse(html_of({"force": True, "a": 1, "b": {"c": 2, "d": 3}}, {"args.b.c": "Second", "args.a": "<First>"}))
    names = [" ".join(row.elements[0].text.split()) for each in found.elements for row in each.elements]
    assert names == ["Second b.c", "<First> a", "force", "b"]


def test_only_the_admins_link_is_a_link():
    html = html_of({"order": 'x/y?"z', "url": "https://other.example"}, {"args.order": LINK})
    assert re.findall("<a .*?</a>", html) == [
        '<a class="outward" href="https://admin.shop.example/orders/x%2Fy%3F%22z" target="_blank" '
        'rel="noopener noreferrer">Open at admin.shop.example</a>'
    ]


@pytest.mark.parametrize("order", ["..", [], None])
def test_a_value_that_cannot_fill_the_link_gets_none(order):
    assert "<a " not in html_of({"order": order}, {"args.order": LINK})


def test_a_labelled_edit_is_still_a_diff():
    found = parse(html_of({"old": "a\nb\n", "new": "a\nc\n"}, {"args.new": "After"}))
    assert found.find("diff")
    assert texts(found, "label") == ["After"]


@pytest.mark.parametrize(
    ("args", "form"),
    [
        ({"password": 123456}, "money"),
        ({"body": "<p>Use token=abcd123456 now</p>"}, "email"),
        ({"rows": [{"password": 123456}]}, "table"),
        ({"sql": "UPDATE users SET password='abcd123456'"}, "sql"),
    ],
)
def test_a_secret_is_masked_in_every_view_and_counted_once(args, form):
    html = html_of(args, {f"args.{key}": {"as": form} for key in args})
    assert mask_count(html) == 1
    assert not re.search("123,?456", re.sub('<span class="revealed">.*?</span>', "", html))


@pytest.mark.parametrize("form", [None, "money", "date", "email", "sql", "table"])
def test_large_fields_share_the_page(form):
    args = dict.fromkeys(("body", "text", "html", "other"), "x\n" * (MOST_ELEMENTS - 100)) | {"to": "a@b.example"}
    html = html_of(args, {f"args.{key}": {"as": form} for key in args})
    assert html.count("<") < 200
    assert read(parse(html)) == args


def test_business_cards_can_be_read_back_from_their_pages(site):
    site.apply_matrix(MATRIX)
    robot, ada = site.agent(), site.person()
    for card in business_cards().values():
        [shown] = parse(ada.http.get(f"/cards/{robot.submit(card)['id']}").text).find("arguments")
        assert shown.find("label")
        assert canonical(read(shown)) == canonical(card["action"]["args"])
