"""The forms that a click opens, and the decisions that they make. They quote nothing that an agent wrote."""

from typing import Any

from django.utils.translation import gettext as _

from admission.base.errors import Invalid, Refusal
from admission.card.lifecycle import Verdict
from admission.state.case import Case
from admission.state.decision_input import Decision
from approvals.display.wording.acknowledgements import acknowledgement
from approvals.display.wording.reasons import SHORT_ID, in_words, translated
from approvals.slack.interactions import Interaction, Payload
from approvals.teamwork import ready_reasons

_OPTION_LENGTH = 75
_TEXT_LENGTH = 3000
_MAIN_FIELDS = {Verdict.APPROVE: "acknowledged", Verdict.REJECT: "reason", Verdict.REQUEST_EVIDENCE: "items"}


def plain(text: str) -> Payload:
    return {"type": "plain_text", "text": text[:_TEXT_LENGTH], "emoji": False}


def view(click: Interaction, case: Case) -> Payload:
    if click.verdict is Verdict.APPROVE:
        title, about = _("Approve"), acknowledgement(case.card, case.state.requirements)
        tick = {"type": "checkboxes", "options": [{"text": plain(_("I confirm this")), "value": "yes"}]}
        inputs = [_input("acknowledged", _("Acknowledgement"), tick), _text("reason", _("Note"), optional=True)]
    elif click.verdict is Verdict.REJECT:
        title, about = _("Reject"), _("One rejection ends the card. The agent reads what you write.")
        ready = _ready_reasons()
        inputs = [*ready, _text("reason", _("Why"), optional=bool(ready))]
        inputs.append(_text("suggestion", _("What to try instead"), optional=True))
    else:
        title = _("Request evidence")
        about = _("The card goes back to the agent, and returns once each request is answered.")
        inputs = [_text("items", _("What you need to see")) | {"hint": plain(_("One request on each line."))}]
    which = {"type": "context", "elements": [plain(_("Card %(card)s") % {"card": case.id[:SHORT_ID]})]}
    return {
        "type": "modal",
        "callback_id": click.verdict.value,
        "private_metadata": click.metadata,
        "title": plain(title),
        "submit": plain(title),
        "close": plain(_("Cancel")),
        "blocks": [which, {"type": "section", "text": plain(about)}, *inputs],
    }


def decision(sent: Interaction) -> Decision:
    values = sent.values
    given: dict[str, Any] = {
        "reason": "\n".join(filter(None, (values.get("ready"), values.get("reason")))),
        "suggestion": values.get("suggestion", ""),
        "items": [line for line in values.get("items", "").splitlines() if line.strip()],
        "acknowledged": bool(values.get("acknowledged")),
    }
    if sent.verdict is Verdict.APPROVE:
        # No message shows an overrun, so no click lifts a budget.
        given["over_budgets"] = []
    return Decision.parse({"decision": sent.verdict.value, "digest": sent.digest} | given)


def explain(refusal: Refusal) -> str:
    if isinstance(refusal, Invalid):
        return " ".join(translated(each.detail) for each in refusal.errors)
    return in_words(refusal.reason)


def refused(sent: Interaction, text: str) -> Payload:
    """The answer that keeps a form open with what was typed, and says why."""
    return {"response_action": "errors", "errors": {_MAIN_FIELDS[sent.verdict]: text}}


def _ready_reasons() -> list[Payload]:
    # A longer one would have to be cut, and then nobody could read what they send.
    options = [{"text": plain(each), "value": each} for each in ready_reasons.texts() if len(each) <= _OPTION_LENGTH]
    menu = {"type": "static_select", "options": options}
    return [_input("ready", _("A ready reason"), menu, optional=True)] if options else []


def _text(name: str, label: str, *, optional: bool = False) -> Payload:
    return _input(name, label, {"type": "plain_text_input", "multiline": True}, optional=optional)


def _input(name: str, label: str, element: Payload, *, optional: bool = False) -> Payload:
    named = element | {"action_id": name}
    return {"type": "input", "block_id": name, "label": plain(label), "element": named, "optional": optional}
