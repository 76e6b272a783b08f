"""The rules for putting an agent on trial."""

from datetime import datetime, timedelta
from enum import StrEnum

from admission.base.errors import Conflict, invalid
from admission.base.reasons import gettext_noop as _, phrase, reason

LONGEST = timedelta(days=30)
_NOTICE = timedelta(days=1)


class Ending(StrEnum):
    """Why a trial ended, if nobody chose that."""

    RAN_OUT = "ran_out"
    DATABASE_REPLACED = "database_replaced"
    """A backup or a replica cannot know whether someone has ended it since."""


def check_start(duration: timedelta, *, is_retired: bool) -> None:
    if not timedelta() < duration <= LONGEST:
        raise invalid(detail=phrase("A trial lasts %(most)s days at most.", most=LONGEST.days))
    if is_retired:
        raise Conflict(reason("agent_retired", _("A retired agent cannot be put on trial.")))


def notice_at(until: datetime, duration: timedelta) -> datetime:
    """When admins are told that a trial is about to end: a day ahead, or halfway through a short one."""
    return until - min(_NOTICE, duration / 2)
