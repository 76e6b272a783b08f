"""Writes amounts exactly, with their currency's code: a sign such as $ or ¥ stands for several currencies."""

import re
from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, Context, Decimal
from typing import Any

from django.utils import formats
from django.utils.translation import gettext as _

EXACT = Context(prec=MAX_PREC, Emax=MAX_EMAX, Emin=MIN_EMIN)
"""The default context rounds to 28 digits."""
_MOST_DIGITS = 60
# "1,200" is left alone, since people disagree about what it means.
_NUMERAL = re.compile(rf"[-+]?[0-9]{{1,{_MOST_DIGITS}}}(\.[0-9]{{1,{_MOST_DIGITS}}})?")
# From ISO 4217, which payment services follow. CLDR, and so Babel, gives the digits that people write, which would
# make an amount in the minor units of IQD or RSD a thousand or a hundred times too large.
_CODES_BY_DIGITS = {
    0: "BIF CLP DJF GNF ISK JPY KMF KRW PYG RWF UGX UYI VND VUV XAF XOF XPF",
    2: "AED AFN ALL AMD ANG AOA ARS AUD AWG AZN BAM BBD BDT BGN BMD BND BOB BOV BRL BSD BTN BWP BYN BZD CAD CDF CHE "
    "CHF CHW CNY COP COU CRC CUP CVE CZK DKK DOP DZD EGP ERN ETB EUR FJD FKP GBP GEL GHS GIP GMD GTQ GYD HKD HNL "
    "HTG HUF IDR ILS INR IRR JMD KES KGS KHR KPW KYD KZT LAK LBP LKR LRD LSL MAD MDL MGA MKD MMK MNT MOP MRU MUR "
    "MVR MWK MXN MXV MYR MZN NAD NGN NIO NOK NPR NZD PAB PEN PGK PHP PKR PLN QAR RON RSD RUB SAR SBD SCR SDG SEK "
    "SGD SHP SLE SOS SRD SSP STN SVC SYP SZL THB TJS TMT TOP TRY TTD TWD TZS UAH USD USN UZS VED VES WST XCD XCG "
    "YER ZAR ZMW ZWG",
    3: "BHD IQD JOD KWD LYD OMR TND",
    4: "CLF UYW",
}
_DIGITS = {code: digits for digits, codes in _CODES_BY_DIGITS.items() for code in codes.split()}


def money_text(value: Any, currency: str | None, minor_units: bool = False) -> str | None:
    """Returns the amount as plain text, or None if it cannot be read as one. `currency` is a code in capitals."""
    figure = figure_text(value, currency, minor_units)
    return f"{figure} {currency}" if figure and currency else figure


def figure_text(value: Any, currency: str | None, minor_units: bool) -> str | None:
    """Returns the amount without its currency's code."""
    amount = amount_of(value, currency, minor_units)
    return None if amount is None else number_text(amount, _DIGITS.get(currency or "", 0))


def remark(value: Any, currency: str | None, minor_units: bool = False) -> str:
    """Says what is odd about an amount, or why it cannot be read as one."""
    if number(value) is None:
        return _("Not a clear amount")
    amount = amount_of(value, currency, minor_units)
    if amount is None or currency not in _DIGITS:
        return _("Unknown currency")
    if amount < 0:
        return _("Negative")
    return _("More decimals than the currency has") if _decimals(amount) > _DIGITS[currency] else ""


def number(value: Any) -> Decimal | None:
    """Reads a number, or a text of plain digits as many services send. It is None if it is too long to write out."""
    if isinstance(value, str):
        return Decimal(value) if _NUMERAL.fullmatch(value) else None
    if type(value) not in (int, Decimal):
        return None
    found = Decimal(value)
    exponent = found.as_tuple().exponent
    return found if isinstance(exponent, int) and max(found.adjusted(), -exponent) <= _MOST_DIGITS else None


def number_text(amount: Decimal, least_decimals: int = 0) -> str:
    """Writes every digit, grouped as in the reader's language."""
    digits = f"{amount.copy_abs():,.{max(least_decimals, _decimals(amount))}f}"
    signs = {",": formats.get_format("THOUSAND_SEPARATOR") or ",", ".": formats.get_format("DECIMAL_SEPARATOR")}
    return ("\N{MINUS SIGN}" if amount < 0 else "") + digits.translate(str.maketrans(signs))


def amount_of(value: Any, currency: str | None, minor_units: bool) -> Decimal | None:
    found = number(value)
    if found is None or not minor_units:
        return found
    return found.scaleb(-_DIGITS[currency], EXACT) if currency in _DIGITS else None


def _decimals(amount: Decimal) -> int:
    return len(f"{amount:f}".partition(".")[2].rstrip("0"))
