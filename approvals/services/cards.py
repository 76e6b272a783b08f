"""What an agent does to its card before admission, and reading a card as it now stands."""

from uuid import UUID

from django.conf import settings
from django.utils import timezone

from admission.base.reasons import gettext_noop as _
from admission.base.reasons import reason
from admission.card import document, lifecycle
from admission.card.lifecycle import Act
from admission.commands import submit as revisions
from admission.state.case import Case
from approvals.models import Agent, Card, User
from approvals.selectors import cards, policy
from approvals.services import continuity, locks, pauses
from approvals.services.transitions import CardConflict, Transition, new_digest, transition

# More submissions than this are never under way at once, so further from the limit they need not queue to be counted.
_NEAR_THE_LIMIT = 250


def submit(agent: Agent, body: document.Card) -> tuple[Card, bool]:
    """Returns the card, and whether it is new."""
    continuity.check()
    pauses.store_notes()
    with locks.writing(checks_key=False):
        earlier = _with_key(agent, body.key) if body.key else None
        if earlier is None:
            return _create(agent, body), True
    card = up_to_date(earlier)
    first = card.revisions.select_related("content").get(number=1).content
    if first.erased_by_id:
        text = _("This key was used for a card that has been erased. Use a new key.")
        raise CardConflict(reason("key_reused", text), cards.whole().get(id=card.id), differs=[])
    if differs := revisions.differences(document.Card.parse(first.value), body, agent.facts):
        text = _("This key was used for another card. Use a new key, or revise that card.")
        raise CardConflict(reason("key_reused", text), card, differs=differs)
    return card, False


def revise(card_id: UUID, body: document.Card) -> Card:
    continuity.check()
    with transition(card_id) as step:
        if not step.case.state.is_open and lifecycle.allows(Act.REVISE, step.case.state.status):
            _check_room(step.card.agent)
        _take_revision(step, revisions.revise(step.case, body, new_digest()))
    return step.card


def withdraw(card_id: UUID) -> Card:
    with transition(card_id) as step:
        revisions.withdraw(step.case)
    return step.card


def up_to_date(card: Card) -> Card:
    """The card itself, unless something has come due on it. Safety never waits for the sweep."""
    return look(card.id)[0] if cards.is_due(card, timezone.now()) else card


def look(card_id: UUID, person: User | None = None) -> tuple[Card, Case]:
    """The card under the present matrix, clock and history, with the case from which to ask what `person` may do."""
    with transition(card_id, person) as step:
        return step.card, step.case


def _with_key(agent: Agent, key: str) -> Card | None:
    locks.hold(locks.Scope.KEY, (agent.id, key))
    return cards.with_key(agent, key)


def _create(agent: Agent, body: document.Card) -> Card:
    _check_room(agent)
    in_force = policy.in_force()
    case = revisions.begin(body, agent.facts, in_force.matrix, timezone.now(), new_digest())
    step = Transition(Card(agent=agent, key=body.key or "", created_at=case.now), case, in_force)
    _take_revision(step, Act.SUBMIT)
    step.store()
    return step.card


def _take_revision(step: Transition, act: Act) -> None:
    step.gather(routing=True)
    revisions.route(step.case, act)
    step.keep_revision(is_refresh=act is Act.REFRESH)


def _check_room(agent: Agent) -> None:
    [count] = cards.open_count(agent.id)
    if count + _NEAR_THE_LIMIT >= settings.MAX_OPEN_CARDS:
        locks.hold(locks.Scope.AGENT, agent.id)
        [count] = cards.open_count(agent.id)
    revisions.check_room(count, settings.MAX_OPEN_CARDS)
