"""The reasons of `admission`, in the reader's language and sorted by how loudly a page should say them."""

from dataclasses import dataclass, field

from django.utils.translation import gettext as _
from django.utils.translation import pgettext_lazy

from admission.errors import FieldError
from admission.reasons import Phrase, Reason
from admission.times import parse_duration
from approvals.display import times
from approvals.display.labels import Tone
from approvals.models import Card

SHORT_ID = 8
_DURATIONS = frozenset({"after", "limit", "per"})
_WORDS_OF_OURS = frozenset({"decision", "kind", "other_status", "result", "status", "verdict", "what"})
_TERMS = {
    "requires_approval": pgettext_lazy("in a sentence", "requires_approval"),
    "needs_evidence": pgettext_lazy("in a sentence", "needs_evidence"),
    "blocked": pgettext_lazy("in a sentence", "blocked"),
    "auto_candidate": pgettext_lazy("in a sentence", "auto_candidate"),
    "approved": pgettext_lazy("in a sentence", "approved"),
    "admitted": pgettext_lazy("in a sentence", "admitted"),
    "rejected": pgettext_lazy("in a sentence", "rejected"),
    "expired": pgettext_lazy("in a sentence", "expired"),
    "taken_over": pgettext_lazy("in a sentence", "taken_over"),
    "stopped": pgettext_lazy("in a sentence", "stopped"),
    "answered": pgettext_lazy("in a sentence", "answered"),
    "withdrawn": pgettext_lazy("in a sentence", "withdrawn"),
    "accepted": pgettext_lazy("in a sentence", "accepted"),
    "action": pgettext_lazy("in a sentence", "action"),
    "scope": pgettext_lazy("in a sentence", "scope"),
    "evidence": pgettext_lazy("in a sentence", "evidence"),
    "timing": pgettext_lazy("in a sentence", "timing"),
    "succeeded": pgettext_lazy("in a sentence", "succeeded"),
    "failed": pgettext_lazy("in a sentence", "failed"),
    "not_executed": pgettext_lazy("in a sentence", "not_executed"),
    "unknown": pgettext_lazy("in a sentence", "unknown"),
    "approval": pgettext_lazy("in a sentence", "approval"),
    "review": pgettext_lazy("in a sentence", "review"),
    "choice": pgettext_lazy("in a sentence", "choice"),
    "approve": pgettext_lazy("in a sentence", "approve"),
    "reject": pgettext_lazy("in a sentence", "reject"),
    "request_evidence": pgettext_lazy("in a sentence", "request_evidence"),
    "take_over": pgettext_lazy("in a sentence", "take_over"),
    "finish_takeover": pgettext_lazy("in a sentence", "finish_takeover"),
    "stop": pgettext_lazy("in a sentence", "stop"),
    "accept": pgettext_lazy("in a sentence", "accept"),
    "choose": pgettext_lazy("in a sentence", "choose"),
    "feedback": pgettext_lazy("in a sentence", "feedback"),
    "note": pgettext_lazy("in a sentence", "note"),
}
_ROUTINE = frozenset(
    {"edited", "effect_needs_person", "has_unknowns", "weak_isolation", "limit_reached", "previously_held"}
)
# The page has a part of its own for each.
_TOLD_APART = frozenset({"approval_required", "spot_check", "standing_approval"})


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
    params = {name: _term(name, value) for name, value in reason.params.items()}
    params |= {"card": reason.card[:SHORT_ID]} if reason.card else {}
    return _(reason.text) % params


def translated(said: object) -> str:
    """A complaint of `admission`, or the exception that carries one. Plain text, like `in_words`."""
    if isinstance(said, FieldError):
        place = [_("line %d") % said.line] if said.line else []
        return ": ".join([*place, *([said.pointer] if said.path else []), translated(said.detail)])
    if isinstance(said, ValueError) and len(said.args) == 1:
        return translated(said.args[0])
    if isinstance(said, Phrase):
        return _(said.text) % {name: _term(name, translated(value)) for name, value in said.params.items()}
    return str(said)


def _term(name: str, value: str) -> str:
    """Only where a parameter holds a word of ours. What someone wrote is never looked up."""
    if name in _DURATIONS:
        return times.duration(parse_duration(value))
    return str(_TERMS.get(value, value)) if name in _WORDS_OF_OURS else value


def sort(card: Card) -> Sorted:
    alarms: dict[str, tuple[str, Tone]] = {
        "quorum_unreachable": (_("Nobody can approve"), "danger"),
        "previously_rejected": (_("Rejected before"), "danger"),
        "previously_held": (_("Held before"), "warn"),
        "open_in_backup": (_("It may have run already"), "danger"),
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
        elif reason.code not in _TOLD_APART:
            found.standing.append(reason)
    return found
