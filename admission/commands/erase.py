"""Erasing what an agent wrote: when that may be done, and what is left.

Invariant: an erased card is closed for good, and whatever it blocked stays blocked until it is settled.
"""

import re
from datetime import timedelta
from typing import Any

from admission.base.errors import Conflict, invalid
from admission.base.reasons import Reason, phrase, reason
from admission.base.reasons import gettext_noop as _
from admission.card.document import Card
from admission.card.lifecycle import Act, Actor, Status
from admission.routing import conflicts
from admission.state.card_state import Acceptance, CardState, Erasure
from admission.state.case import Case

ERASED = "erased"
GONE = "[erased]"
"""Stands where a document or a sentence needs a text."""
FEWEST_DAYS, MOST_DAYS = 3, 3650
REASON_LENGTH = 1000

_NAMES = ("key", "kind", "environment", "run", "effect")
# Any other parameter of a reason may quote the agent, so a new one is erased until it is listed here.
_HARMLESS_PARAMS = frozenset(
    {"by", "people", "reason", "suggestion", "what", "id", "text", "rule", "note", "entry", "groups"}
    | {"count", "able", "per", "share", "since", "until", "card", "option", "environment", "policy"}
)
_NAMING_OUR_WORDS = ("action_card_incomplete", "effect_needs_person", "effect_not_allowed_in_environment")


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


def is_at_rest(state: CardState) -> bool:
    """Nobody still needs its content to decide, settle or accept anything."""
    busy = state.is_open or state.unsettled or state.open_takeover or state.report_due
    return not busy and state.acceptance is not Acceptance.PENDING


def erase_for_age(case: Case, quiet_for: timedelta, days: int) -> bool:
    """Returns whether it did."""
    if not (case.state.holds_content and is_at_rest(case.state) and quiet_for >= timedelta(days=days)):
        return False
    _erase(case, Erasure(at=case.now, days=days), Actor.SYSTEM)
    return True


def erase_now(case: Case, admin: str | None, why: str) -> None:
    """Whatever the card's state. With no admin, from the command line."""
    why = why.replace("\r\n", "\n").strip()
    if not why:
        raise invalid("reason", detail=phrase("This field is required."))
    if len(why) > REASON_LENGTH:
        raise invalid("reason", detail=phrase("A reason has at most %(most)s characters.", most=REASON_LENGTH))
    if not all(each.isprintable() or each.isspace() for each in why):
        raise invalid("reason", detail=phrase("A reason must not hold invisible characters."))
    if not case.state.holds_content:
        raise Conflict(reason("already_erased", _("All that this card held is already erased.")))
    _erase(case, Erasure(at=case.now, by=admin, reason=why), Actor.PERSON if admin else Actor.COMMAND)


def drop_needless_targets(case: Case) -> None:
    """After every step, since any may be the one that settles the card."""
    state = case.state
    if state.erasure and state.requirements.targets and not conflicts.blocks_by(case):
        state.requirements = state.requirements.model_copy(update={"targets": ()})


def left_of_card(card: Card) -> dict[str, Any]:
    """Names only. It has no `args`, since an empty object would read as the arguments."""
    left = card.model_dump(mode="json", include=set(_NAMES), exclude_none=True) | {"title": card.subject.tool}
    if card.action:
        return left | {"action": {"tool": card.action.tool}}
    if card.options:
        return left | {"options": [{"id": each.id, "label": GONE} for each in card.options]}
    return left | {"conclusion": GONE}


def left_of_report(report: dict[str, Any]) -> dict[str, Any]:
    return {"attempt": report["attempt"], "result": report["result"], ERASED: True}


def left_of_observation(seen: dict[str, Any]) -> dict[str, Any]:
    return {"effect": seen["effect"], "summary": GONE, "evidence": [], ERASED: True}


def with_action_hash(left: Card, action_hash: str) -> Card:
    """What is left still stands for the action that was erased, and not for a call with no arguments."""
    vars(left)["fingerprint"] = action_hash
    return left


def _erase(case: Case, erasure: Erasure, actor: Actor) -> None:
    state, was_open = case.state, case.state.is_open
    if was_open:
        case.close(Act.STOP, Status.STOPPED, reason(ERASED, _("It was stopped so that its content could be erased.")))
    case.card = with_action_hash(Card.parse(left_of_card(case.card)), case.action_hash)
    state.erasure, state.erased_up_to = state.erasure or erasure, state.accounts_given
    case.assessed = None

    state.reasons, state.gaps = _unquoted(state.reasons), _unquoted(state.gaps)
    cleaned = {"blocks": _unquoted(state.requirements.blocks), "remarks": _unquoted(state.requirements.remarks)}
    state.requirements = state.requirements.model_copy(update=cleaned)
    if state.unknown_effect:
        anywhere = {"cwd": None, "in_any_cwd": True}
        state.unknown_effect.conflict_keys = [
            each.model_copy(update=anywhere) for each in state.unknown_effect.conflict_keys
        ]
    if state.admission:
        # A hash of the whole preflight. Without it, no request can pass for a replay.
        state.admission = state.admission.model_copy(update={"request": ""})
    said = {"days": erasure.days} if erasure.days else {"reason": erasure.reason}
    case.record(ERASED, actor, erasure.by, **said, stopped=was_open)


def _unquoted(reasons: tuple[Reason, ...]) -> tuple[Reason, ...]:
    def params(why: Reason) -> dict[str, str]:
        harmless = _HARMLESS_PARAMS | ({"names"} if why.code in _NAMING_OUR_WORDS else set())
        return {name: value if name in harmless else GONE for name, value in why.params.items()}

    return tuple(each.model_copy(update={"params": params(each)}) for each in reasons)
