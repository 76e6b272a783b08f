"""The rules for the retention period, after which the content of cards is erased."""

import re

from admission.base.errors import invalid
from admission.base.reasons import phrase

FEWEST_DAYS, MOST_DAYS = 3, 3650


def check_days(days: int | None) -> None:
    if days is not None and not FEWEST_DAYS <= days <= MOST_DAYS:
        text = phrase("The age must be from %(fewest)s to %(most)s days.", fewest=FEWEST_DAYS, most=MOST_DAYS)
        raise invalid("days", detail=text)


def parse_days(text: str) -> int:
    if not (match := re.fullmatch(r"([0-9]{1,9}) *(d|days?)?", text.strip().lower())):
        raise invalid("days", detail=phrase("Write a whole number of days, such as 90."))
    check_days(int(match[1]))
    return int(match[1])


def erases_more(days: int | None, before: int | None) -> bool:
    """Whether the new period erases more than the one before. None means that retention is off."""
    return days is not None and (before is None or days < before)
