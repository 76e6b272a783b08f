"""Words how a card's lookups stand, and what came of `confirm`. Only what Secondkey has read itself is green."""

from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext as _, pgettext

from admission.card.facts import BlockKind
from admission.routing.lookups import ATTEMPTS_BEFORE_FAILING
from admission.state.card_state import CardState, Confirmation, LookupState, RunResult
from approvals.display.wording.labels import Label


@dataclass(frozen=True)
class Standing:
    label: Label
    explanation: str = ""
    cause: str = ""


def standing(lookup: LookupState, state: CardState, *, is_watched: bool) -> Standing:
    """`is_watched` says whether the server means to read the card's sources again."""
    if state.erasure:
        return Standing(Label(_("Erased")))
    cause = _(lookup.failure) if lookup.failure else ""
    if lookup.read_at is None:
        return _without_facts(lookup, cause, is_watched=is_watched and state.is_open)
    checked = Label(pgettext("facts", "Checked"), "good")
    if state.admission and not state.on_trial:
        return Standing(checked, _("As read just before the action was admitted."))
    if not state.is_open:
        return Standing(checked)
    if state.has_reason(*BlockKind):
        explanation = _("Another action may change these facts. They are read again once this card is free.")
        return Standing(Label(_("May be out of date"), "warn"), explanation)
    if cause:
        explanation = _("These are the last facts that it gave. Nothing runs until it answers again.")
        return Standing(Label(_("Could not be refreshed"), "warn"), explanation, cause)
    return Standing(checked)


def _without_facts(lookup: LookupState, cause: str, *, is_watched: bool) -> Standing:
    if not is_watched:
        return Standing(Label(_("Failed"), "danger") if cause else Label(_("Not looked up")), cause=cause)
    if lookup.failures < ATTEMPTS_BEFORE_FAILING:
        return Standing(Label(_("Looking up"), "info"), _("Nobody is asked until it has answered."), cause)
    explanation = _(
        "Secondkey keeps trying. Nothing runs until the source answers, and the card is then routed afresh."
    )
    return Standing(Label(_("Failed"), "danger"), explanation, cause)


def confirmation(state: CardState) -> Standing | None:
    match state.confirmation:
        case Confirmation.PENDING:
            explanation = _("Secondkey is reading the source again, to see whether the action took effect.")
            return Standing(Label(_("Being confirmed"), "info"), explanation)
        case Confirmation.CONFIRMED:
            explanation = _("Secondkey read the source again, and found that the action took effect.")
            return Standing(Label(_("Confirmed"), "good"), explanation)
        case Confirmation.NOT_SEEN:
            explanation = _("Secondkey did not find the change at the source. That is no proof that nothing happened.")
            return Standing(Label(_("Not seen"), "warn" if state.unsettled else "plain"), explanation)
        case Confirmation.UNCHECKED:
            explanation = _("Secondkey could not tell from the source whether the action took effect.")
            return Standing(Label(_("Not checked"), "warn" if state.unsettled else "plain"), explanation)
    return None


def contradiction(state: CardState) -> str:
    """Says how the source contradicts the agent, if it does."""
    if state.confirmation is Confirmation.NOT_SEEN:
        return _("It was said to have happened, but Secondkey did not find the change at the source.")
    was_denied = state.outcome is not None and state.outcome.result is RunResult.NOT_EXECUTED
    if state.confirmation is Confirmation.CONFIRMED and was_denied:
        return _("The agent says that it did not run this, but Secondkey found the change at the source.")
    return ""


def looked_up(data: dict[str, Any]) -> str:
    """Words the event `looked_up`."""
    read, failed = ", ".join(data["read"]), ", ".join(data.get("failed", ()))
    if data.get("confirmed"):
        return _("Secondkey looked up %s again, after the action") % read
    if data.get("changed"):
        return _("The facts changed, so it was routed afresh. Any votes so far are void")
    return _("The lookup %s keeps failing") % failed if failed else _("Secondkey looked up %s") % read


def unconfirmed(result: str) -> str:
    """Words the event `unconfirmed`."""
    if result == Confirmation.NOT_SEEN:
        return _("Secondkey did not find the change at the source")
    return _("Secondkey could not tell whether it took effect")
