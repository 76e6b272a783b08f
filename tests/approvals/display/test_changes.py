from decimal import Decimal

import pytest
from django.utils.html import strip_tags

from approvals.display.values.changes import MOST_LISTED, between


def test_the_same_value_has_no_changes():
    assert between({"a": 1, "b": [Decimal("2.0")]}, {"b": [2], "a": 1}) == ""


@pytest.mark.parametrize(("old", "new"), [(1, True), (1, "1"), (None, {}), ([0], [False]), ({"a": None}, {})])
def test_values_that_python_or_the_eye_confuses_differ(old, new):
    assert between(old, new)


def test_paths_are_changed_added_or_removed_with_every_digit():
    shown = strip_tags(between({"id": 2**53, "to": {"a.b": 1}}, {"id": 2**53 + 1, "to": {"cc": 2}}))
    for part in ("id changed", "9007199254740992", "+9007199254740993", "to[&quot;a.b&quot;] removed", "to.cc added"):
        assert part in shown


def test_an_inserted_item_is_one_change():
    assert between(list(range(50)), [-1, *range(50)]).count("<dt>") == 1


def test_a_long_text_shows_its_changed_words_and_counts_what_is_folded():
    old = "".join(f"line {number}\n" for number in range(100))
    html = between(old, old.replace("line 50", "line <fifty>"))
    assert '<span class="word">&lt;fifty&gt;</span>' in html
    assert "47 unchanged lines" in html


def test_a_changed_secret_stays_masked():
    assert between({"password": "hunter2"}, {"password": "hunter3"}).count('class="mask"') == 2


def test_past_the_limit_both_versions_are_shown_whole():
    assert "7777" in between([0] * (MOST_LISTED + 9), [1] * (MOST_LISTED + 8) + [7777])


def test_one_change_in_a_huge_text_is_found():
    html = between("a\n" * 50_000 + "old\n" + "b\n" * 9, "a\n" * 50_000 + "new\n" + "b\n" * 9)
    assert "50010 unchanged lines" in html
    assert '"new"' in html
