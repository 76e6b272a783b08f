from decimal import Decimal

import pytest
from django.utils.html import strip_tags

from approvals.display.values.json_html import marker_kinds, mask_count, passage, raw_json, value_html
from approvals.display.values.oversized import MOST_ELEMENTS
from approvals.display.values.scan import Kind
from tests.approvals.display.reader import parse, read


@pytest.mark.parametrize("number", [9007199254740993, 10**40 + 1, Decimal("0.1000000000000000055511151231257827")])
def test_a_number_keeps_every_digit(number):
    assert strip_tags(value_html(number)) == str(number)
    assert str(number) in raw_json({"id": number})


def test_no_two_types_read_alike():
    values = [
        1,
        "1",
        True,
        "true",
        None,
        "null",
        "",
        [],
        "[]",
        {},
        [1],
        [[1]],
        ["a", "b"],
        ["a b"],
        {"a": 1},
        {"a ": 1},
    ]
    assert len({strip_tags(value_html(value)) for value in values}) == len(values)


def test_keys_are_escaped_and_marked_at_any_depth():
    html = value_html({"outer": [{"<b>\u200b": "x"}]})
    assert "&lt;b&gt;<mark" in html
    assert marker_kinds({"outer": [{"<b>\u200b": "x"}]}) == {Kind.HIDDEN}


def test_plain_data_has_no_disguises():
    assert marker_kinds({"名前": ["é", 1, None]}) == set()


def test_a_long_list_is_whole_and_counted():
    html = value_html(list(range(500)))
    assert html.count("<li>") == 500
    assert "list of 500" in html


def test_a_text_of_several_lines_says_how_long_it_is():
    assert "3 lines, 5 characters" in value_html("a\nb\nc")


def test_a_value_too_large_to_lay_out_is_still_shown_whole():
    html = value_html({"rows": [*range(MOST_ELEMENTS), "tail\u202e<"]})
    assert "<li>" not in html
    assert "tail\\u202e&lt;" in html


def test_the_neighbours_of_a_huge_value_are_still_laid_out():
    args = {"content": "a\n" * MOST_ELEMENTS, "path": "/etc/hosts"}
    shown = parse(value_html(args))
    assert [each.text for each in shown.find("string")] == ['"/etc/hosts"']
    assert read(shown) == args


@pytest.mark.parametrize("before", range(7_975, 8_002))
def test_a_secret_between_two_stretches_keeps_one_mask(before):
    text = "." * before + " token=invented-4f9Xq2 " + "\n." * MOST_ELEMENTS
    shown = parse(value_html(text))
    assert [each.text for each in shown.find("revealed")] == ["invented-4f9Xq2"]
    assert read(shown) == text


def test_many_logs_share_the_room_and_keep_their_lines_and_masks():
    log = "<ok>\n" * 3_000
    shown = parse(passage(log, 100))
    assert (shown.find("line"), shown.find("bulk")[0].text) == ([], log)
    assert len(parse(passage(log)).find("line")) == 3_000
    assert mask_count(passage(log + "token=invented-4f9Xq2", 100)) == 1
    assert "\\u202e" in passage(log + "\u202e", 100)


def test_raw_json_escapes_markup_and_hidden_characters():
    assert "&lt;i&gt;\\u200b" in raw_json("<i>\u200b")
