"""When one card stands in the way of another."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from admission.base import patterns
from admission.base.reasons import Reason, about, reason
from admission.base.reasons import gettext_noop as _
from admission.card.facts import Blocker, ClaimKind
from admission.state.card_state import Footprint
from admission.state.case import Case


@dataclass(frozen=True)
class Claim:
    kind: ClaimKind
    footprint: Footprint
    lapses_at: datetime | None = None
    """When a flight that nobody reported becomes an unknown effect."""


def claims(case: Case) -> list[Claim]:
    """What this card holds against others. A card outside its contract holds nothing."""
    state = case.state
    held = [Claim(ClaimKind.EFFECT_UNKNOWN, each) for each in state.doubt.footprints] if state.doubt else []
    if state.open_takeover and state.demands.in_contract:
        held.append(Claim(ClaimKind.TAKEN_OVER, case.footprint()))
    if state.report_due:
        held.append(Claim(ClaimKind.IN_FLIGHT, case.footprint(), lapses_at=state.report_due))
    return held


def footprint_to_check(case: Case) -> Footprint | None:
    """What to hold against other cards' claims, or None for a card that only reads.

    It follows the present matrix, which may name effects and targets that the stored state has not seen yet.
    """
    demands = case.assessment.unheld
    return case.footprint(demands) if demands.writing else None


def footprints_against_claims(case: Case) -> list[Footprint]:
    """A claim that blocks one of these blocks the card."""
    footprint = case.footprint(case.assessment.held)
    return [footprint.model_copy(update={"action": each}) for each in case.action_hashes]


def blocker(footprint: Footprint, claim: Claim, holder: str, now: datetime) -> Blocker | None:
    """How the claim of the card `holder` blocks a writing card, if it does."""
    theirs = claim.footprint
    # The sweep may be late, and safety does not wait for it.
    kind = ClaimKind.EFFECT_UNKNOWN if claim.lapses_at and claim.lapses_at <= now else claim.kind
    nearby = kind is not ClaimKind.IN_FLIGHT and footprint.environment == theirs.environment
    if repeats(footprint, theirs) or (nearby and patterns.overlap(footprint.targets, theirs.targets)):
        return Blocker(kind=kind, card=holder, own=theirs.agent == footprint.agent)
    return None


def repeats(ours: Footprint, theirs: Footprint) -> bool:
    if ours.action != theirs.action:
        return False
    # Two teams' `make test` are unrelated.
    same_place = ours.agent == theirs.agent and (theirs.in_any_cwd or ours.cwd == theirs.cwd)
    return same_place or not (ours.mild and theirs.mild)


_TEXTS = {
    ClaimKind.EFFECT_UNKNOWN: _(
        "Nobody knows whether card %(card)s took effect, and it concerns the same action or target. "
        "Someone must look, and record an observation on that card."
    ),
    ClaimKind.TAKEN_OVER: _("A person has taken over card %(card)s, which concerns the same action or target."),
    ClaimKind.IN_FLIGHT: _("The same action was admitted on card %(card)s, and its outcome is not yet reported."),
}


def blocks(case: Case) -> Iterator[Reason]:
    if case.state.unsettled:
        text = _("An earlier attempt may or may not have taken effect. Look, and record an observation on this card.")
        yield reason(ClaimKind.EFFECT_UNKNOWN, text)
    for each in case.facts.history.blockers:
        yield about(reason(each.kind, _TEXTS[each.kind], card=each.card), card=each.card, own=each.own)
