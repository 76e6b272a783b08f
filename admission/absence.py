"""People who are away. They may still decide; nobody waits for them."""

from datetime import datetime, timedelta

from admission import quorum
from admission.case import Case
from admission.errors import invalid
from admission.reasons import phrase

LONGEST = timedelta(days=366)


def check_return(until: datetime, now: datetime) -> None:
    if not now < until <= now + LONGEST:
        raise invalid("until", detail=phrase("Choose a day within the next year."))


def is_deserted(case: Case, rule: quorum.Progress) -> bool:
    """Everyone who could still vote for this rule is away. A rule that nobody could ever meet is not deserted."""
    waited_for = quorum.able(case, rule).difference(rule.voters)
    return bool(waited_for) and waited_for <= case.facts.away
