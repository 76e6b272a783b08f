from decimal import Decimal

import pytest

from approvals.display.values.forms.tables import MOST_CELLS
from tests.approvals.display.reader import read
from tests.approvals.display.shown import shown, texts

EUR = {"amount": {"label": "Amount", "as": "money", "currency": "EUR"}}


def payouts(count, odd):
    return [{"id": row, "amount": odd if row == 173 else 40 + row % 20} for row in range(1, count + 1)]


def said(found):
    return [" ".join(each.text.split()) for each in found.find("gloss")[0].elements]


def in_view(found):
    [body] = found.find("table-frame")[0].elements[0].elements[1:]
    return [row.elements[0].text for row in body.elements if "folded" not in row.classes]


def test_an_outlier_is_brought_under_the_eye():
    found = shown(payouts(200, 4800), form="table", columns=EUR)
    assert said(found) == [
        "200 rows",
        "Amount: total 14,647.00 EUR · largest 4,800.00 EUR in row 173",
        "Row 173 stands out: Amount is 4,800.00 EUR, and the median is 49.00 EUR.",
    ]
    assert in_view(found) == ["1", "2", "3", "169 more rows", "173", "27 more rows"]


@pytest.mark.parametrize("odd", [-50, "4800", "4,800", None, [4800], "5\u200b0"])
def test_no_spelling_keeps_an_odd_row_out_of_view(odd):
    assert "173" in in_view(shown(payouts(200, odd), form="table"))


def test_ordinary_rows_raise_no_alarm():
    assert not shown(payouts(200, 90), form="table", columns=EUR).find("warn")


def test_a_second_kind_of_row_is_compared_with_its_own_kind():
    found = shown([0, 0, 5] * 20 + [500], form="table")
    assert texts(found, "warn") == ["Row 61 stands out: Value is 500, and the median is 0."]


def test_totals_are_exact_and_say_what_they_leave_out():
    found = shown([{"n": 10**30}, {"n": Decimal("0.001")}, {"n": "many"}], form="table")
    assert said(found)[1].startswith(f"n: total 1{',000' * 10}.001 ·")
    assert texts(found, "tag") == ["Leaves out 1 row"]


def test_a_total_of_several_currencies_is_flagged():
    found = shown([{"amount": 1, "currency": "EUR"}, {"amount": 1, "currency": "JPY"}], form="table")
    assert texts(found, "danger") == ["The rows name different currencies, which a total ignores"]


@pytest.mark.parametrize(("named", "warnings"), [("JPY", 1), ("eur", 0)])
def test_rows_that_name_another_currency_than_their_column_are_flagged(named, warnings):
    found = shown([{"amount": 1, "currency": named}] * 2, form="table", columns=EUR)
    assert len(texts(found, "danger")) == warnings


def test_a_table_too_large_to_lay_out_keeps_its_total_and_its_outlier():
    rows = payouts(2000, 4800)
    found = shown(rows, form="table", columns=EUR)
    assert in_view(found) == ["1", "2", "3", "169 more rows", "173", "1827 more rows"]
    assert read(found) == {"value": rows}


def test_a_table_past_the_limit_says_that_it_has_no_total():
    assert said(shown([1] * (MOST_CELLS + 1), form="table")) == [f"{MOST_CELLS + 1} rows", "Too large to total"]
