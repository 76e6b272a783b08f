"""The age after which the content of cards is erased."""

import re

from admission.base.errors import invalid
from admission.base.reasons import phrase

FEWEST_DAYS, MOST_DAYS = 3, 3650


def check_days(days: int | None) -> None:
    if days is not None and not FEWEST_DAYS <= days <= MOST_DAYS:
        text = phrase("The age must be from %(fewest)s to %(most)s days.", fewest=FEWEST_DAYS, most=MOST_DAYS)
        raise invalid("days", detail=text)


def parse_days(text: str) -> int:
    if not (found := re.fullmatch(r"([0-9]{1,9}) *(d|days?)?", text.strip().lower())):
        raise invalid("days", detail=phrase("Write a whole number of days, such as 90."))
    check_days(int(found[1]))
    return int(found[1])


def erases_more(days: int | None, before: int | None) -> bool:
    """None is off."""
    return days is not None and (before is None or days < before)
