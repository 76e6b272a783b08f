from decimal import Decimal

import pytest
from django.utils import timezone

from tests.approvals.display.reader import parse
from tests.approvals.display.shown import html_of, shown, texts


@pytest.mark.parametrize(
    ("value", "currency", "minor_units", "written", "mark"),
    [
        (480, "EUR", False, "480.00 EUR", None),
        ("1234.5", "eur", False, "1,234.50 EUR", None),
        (Decimal("10.005"), "USD", False, "10.005 USD", "More decimals than the currency has"),
        (-5, "EUR", False, "\N{MINUS SIGN}5.00 EUR", "Negative"),
        (Decimal("1E+3"), "JPY", False, "1,000 JPY", None),
        (10**33 + 1, "EUR", True, "10" + ",000" * 10 + ".01 EUR", None),
        (4800, "JPY", True, "4,800 JPY", None),
        (4800, "KWD", True, "4.800 KWD", None),
        (4800, "IQD", True, "4.800 IQD", None),
        (4800, "HUF", True, "48.00 HUF", None),
        (Decimal("0.5"), "BTC", False, "0.5 BTC", "Unknown currency"),
        (1200, None, False, "1,200", None),
        (50, "BTC", True, None, "Unknown currency"),
        *(
            (value, "EUR", False, None, "Not a clear amount")
            for value in ("1,200", "", True, None, [1], "NaN", 10**70, Decimal("0E-999999999"))
        ),
    ],
)
def test_an_amount_is_exact_or_left_as_it_is(value, currency, minor_units, written, mark):
    found = shown(value, form="money", currency=currency, minor_units=minor_units)
    assert texts(found, "formed") == ([written] if written else [])
    assert texts(found, "tag") == ([mark] if mark else [])


@pytest.mark.parametrize(("currency", "written"), [("usd", ["12.00 USD"]), ("<b>", []), (None, [])])
def test_the_currency_can_be_another_argument(currency, written):
    field = {"as": "money", "currency": "args.currency", "minor_units": True}
    assert texts(parse(html_of({"sum": 1200, "currency": currency}, {"args.sum": field})), "formed") == written


@pytest.mark.parametrize(
    ("value", "unit", "written"),
    [
        ("2027-03-04T23:30:00Z", None, "Fri 5 Mar 2027, 00:30 CET"),
        (" 2027-07-04 12:00:09.25 +0800", None, "Sun 4 Jul 2027, 06:00:09 CEST"),
        ("2027-03-04t23:30 utc", None, "Fri 5 Mar 2027, 00:30 CET"),
        ("2027-03-04", None, "Thu 4 Mar 2027"),
        (1_800_000_000, "seconds", "Fri 15 Jan 2027, 09:00 CET"),
        ("1800000000000", "milliseconds", "Fri 15 Jan 2027, 09:00 CET"),
    ],
)
def test_a_date_is_in_the_readers_zone(value, unit, written):
    with timezone.override("Europe/Berlin"):
        found = shown(value, form="date", unit=unit)
    assert texts(found, "formed") == [written]
    assert str(value) in found.find("as-sent")[0].text


@pytest.mark.parametrize(
    ("value", "unit", "mark"),
    [
        ("2027-03-04T10:00", None, "No time zone"),
        *((value, None, "Not a clear date") for value in ("03/04/2027", "2027-02-30", 20270304, "9999-12-31T23:00-05")),
        (10**30, "seconds", "Not a clear date"),
    ],
)
def test_an_unclear_date_is_not_guessed(value, unit, mark):
    found = shown(value, form="date", unit=unit)
    assert (texts(found, "formed"), texts(found, "tag")) == ([], [mark])


def test_a_number_and_a_text_do_not_look_alike():
    number, text = (shown(value, form="money", currency="EUR") for value in (45, "45"))
    assert (texts(number, "as-sent"), texts(text, "as-sent")) == ([], ['sent as "45"'])
