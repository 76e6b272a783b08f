"""Describes an erasure as a sentence, and as JSON for the API and the exports."""

from typing import Any

from django.utils.translation import gettext as _

from admission.base.times import format_moment
from admission.state.card_state import Erasure


def sentence(by: str | None, days: int | None) -> str:
    if days:
        return _("Retention erased the content, after %(days)s days") % {"days": days}
    return _("%(actor)s erased the content") % {"actor": by} if by else _("The command line erased the content")


def plain(erasure: Erasure | None) -> dict[str, Any] | None:
    if erasure is None:
        return None
    return {"at": format_moment(erasure.at), "by": erasure.by, "reason": erasure.reason, "retention_days": erasure.days}
