"""The reasons of `admission`, in the reader's language and sorted by how loudly a page should say them."""

from dataclasses import dataclass, field

from django.utils.translation import gettext as _

from admission.reasons import Reason
from approvals.display.labels import Tone
from approvals.models import Card

_SHORT_ID = 8
_ROUTINE = frozenset({"effect_needs_person", "has_unknowns", "weak_isolation", "limit_reached", "previously_held"})


@dataclass(frozen=True)
class Alarm:
    title: str
    tone: Tone
    reason: Reason


@dataclass(frozen=True)
class Sorted:
    standing: list[Reason] = field(default_factory=list)
    """Why the card has its status."""
    alarms: list[Alarm] = field(default_factory=list)
    """What a reviewer must not miss."""
    holds: list[Reason] = field(default_factory=list)
    """Why a person is asked, besides the rules."""


def in_words(reason: Reason) -> str:
    """Plain text, which may quote an agent: pass it through `prose` to show it."""
    params = reason.params | ({"card": reason.card[:_SHORT_ID]} if reason.card else {})
    return _(reason.text) % params


def sort(card: Card) -> Sorted:
    alarms: dict[str, tuple[str, Tone]] = {
        "quorum_unreachable": (_("Nobody can approve"), "danger"),
        "previously_rejected": (_("Rejected before"), "danger"),
        "previously_held": (_("Held before"), "warn"),
        "repeated": (_("Already done once"), "warn"),
        "repeated_failures": (_("It keeps failing"), "warn"),
        "condition_error": (_("The matrix could not judge this"), "warn"),
    }
    found = Sorted()
    for reason in card.state.reasons:
        # A hold that this very card earned is already in its timeline.
        if reason.code in _ROUTINE and reason.card in (None, str(card.id)):
            found.holds.append(reason)
        elif reason.code in alarms:
            found.alarms.append(Alarm(*alarms[reason.code], reason))
        elif reason.code != "approval_required":
            found.standing.append(reason)
    return found
