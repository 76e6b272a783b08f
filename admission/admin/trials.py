"""The rules for putting an agent on trial."""

from datetime import timedelta

from admission.base.errors import Conflict, invalid
from admission.base.reasons import gettext_noop as _, phrase, reason

LONGEST = timedelta(days=30)


def check_start(duration: timedelta, *, is_retired: bool) -> None:
    if not timedelta() < duration <= LONGEST:
        raise invalid("for", detail=phrase("A trial lasts %(most)s days at most.", most=LONGEST.days))
    if is_retired:
        raise Conflict(reason("agent_retired", _("A retired agent cannot be put on trial.")))
