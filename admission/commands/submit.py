"""What an agent may do to its card before admission: submit, revise, refresh and withdraw.

Submitting and revising take two steps, because the facts to look up depend on the new content:
`begin` or `revise`, then the caller sets `case.facts`, then `route`.
"""

from datetime import datetime

from admission.base import limits
from admission.base.errors import FieldError, Invalid, OverLimit, Path, invalid
from admission.base.reasons import gettext_noop as _
from admission.base.reasons import phrase, reason
from admission.card import lifecycle
from admission.card.document import Card
from admission.card.facts import Agent
from admission.card.lifecycle import Act, Actor, Status
from admission.commands import tick
from admission.policy.assessment import assess
from admission.policy.matrix import Matrix
from admission.routing import router
from admission.state.card_state import CardState, EvidenceRequest
from admission.state.case import Case, erased


def check_room(open_cards: int, most: int) -> None:
    if open_cards >= most:
        text = _("This agent has reached its limit of %(most)s open cards. Withdraw some, or wait for them to close.")
        raise OverLimit(reason("too_many_open_cards", text, most=most), retry_after=30)


def check_revisions_left(state: CardState) -> None:
    if state.revision - state.refreshes >= limits.REVISIONS:
        detail = phrase(
            "This card has reached the limit of %(most)s revisions. Submit a new one.", most=limits.REVISIONS
        )
        raise Invalid([FieldError((), detail)], code="too_many_revisions")


def begin(card: Card, agent: Agent, matrix: Matrix, now: datetime, digest: str) -> Case:
    card = card.filled_in(environment=agent.only_environment)
    _answered(card, [])
    assessment = assess(card, agent, matrix)
    state = CardState.unrouted(digest, assessment.unheld, now)
    case = Case(card, state, agent, matrix, now, assessed=assessment)
    case.record("submitted", Actor.AGENT, revision=1, digest=digest)
    return case


def differences(first: Card, card: Card, agent: Agent) -> list[str]:
    """The fields in which a card sent under a used key differs from that key's first revision."""
    return card.filled_in(environment=agent.only_environment).differs_from(first)


def revise(case: Case, card: Card, digest: str) -> Act:
    """Takes the new content. `digest` is used unless it is only a refresh."""
    state = case.state
    if state.erasure:
        raise erased()
    if not lifecycle.allows(Act.REVISE, state.status):
        raise case.out_of_turn()
    card = card.filled_in(environment=case.agent.only_environment, key=case.card.key)
    if card.key != case.card.key:
        raise invalid("key", detail=phrase("A revision keeps the card's key."))
    if card.kind is not case.card.kind:
        raise invalid("kind", detail=phrase("A revision keeps the card's kind."))
    answered = _answered(card, state.requests)
    refresh = state.is_open and _is_refresh(case.card, card)
    if not refresh:
        check_revisions_left(state)

    if card.fingerprint != case.card.fingerprint:
        state.editors = []
    case.card = card
    state.revision += 1
    state.gaps = ()
    if refresh:
        state.refreshes += 1
        case.record("refreshed", Actor.AGENT, revision=state.revision, digest=state.digest)
        return Act.REFRESH

    if state.status in (Status.APPROVED, Status.REJECTED, Status.EXPIRED):
        state.started_at, state.clocks = case.now, {}
    state.digest, state.lost_to_policy = digest, False
    state.void_votes()
    case.assessed = assess(card, case.agent, case.matrix)
    state.requirements = case.assessed.unheld
    for request in answered:
        request.answered_in = request.answered_in or state.revision
    case.record("revised", Actor.AGENT, revision=state.revision, digest=digest)
    return Act.REVISE


def route(case: Case, act: Act) -> None:
    router.route(case, act)
    tick.after_routing(case)


def withdraw(case: Case) -> None:
    if case.state.status is Status.WITHDRAWN:
        return
    if not lifecycle.allows(Act.WITHDRAW, case.state.status):
        raise case.out_of_turn()
    case.close(Act.WITHDRAW, Status.WITHDRAWN, reason("withdrawn", _("The agent gave up.")))
    case.record("withdrawn", Actor.AGENT)


def _is_refresh(old: Card, new: Card) -> bool:
    """Something changed, and only the dates of evidence whose version shows that it is still the same."""
    dates_differ = [item.observed_at for item in old.evidence] != [item.observed_at for item in new.evidence]
    return dates_differ and _undated(old).same_as(_undated(new))


def _undated(card: Card) -> Card:
    items = tuple(item.model_copy(update={"observed_at": None}) if item.version else item for item in card.evidence)
    return card.model_copy(update={"evidence": items})


def _answered(card: Card, requests: list[EvidenceRequest]) -> list[EvidenceRequest]:
    """The requests that the card names. Naming one that was never made is refused, so none is answered in advance."""
    by_id = {request.id: request for request in requests}
    named: list[tuple[Path, str]] = [(("unavailable", name), name) for name in card.unavailable]
    named += [(("evidence", at, "answers"), name) for at, item in enumerate(card.evidence) for name in item.answers]
    if unknown := [(path, name) for path, name in named if name.lower() not in by_id][: limits.ERRORS_SHOWN]:
        raise Invalid(
            [
                FieldError(path, phrase("This card has no evidence request '%(name)s'.", name=name))
                for path, name in unknown
            ]
        )
    return [by_id[name.lower()] for _path, name in named]
