"""One card at one moment: what every step reads, and where it leaves its results."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from admission.base import patterns
from admission.base.errors import Conflict
from admission.base.reasons import Reason, about, reason
from admission.base.reasons import gettext_noop as _
from admission.card import hashes, lifecycle
from admission.card.document import Card
from admission.card.facts import Agent, Facts, HistoryKind, Pause, StandingTerms
from admission.card.lifecycle import Act, Actor, Status
from admission.policy.assessment import Assessment, assess
from admission.policy.matrix import Matrix
from admission.policy.requirements import Requirements
from admission.state.card_state import CardState, ConflictKey


@dataclass(frozen=True)
class Event:
    """An entry for the timeline. Its data holds nothing that an agent wrote, so that such text can be erased."""

    type: str
    actor: Actor
    person: str | None
    data: dict[str, Any]


@dataclass
class Case:
    """Steps change `state` and add to `events` and `marks`. All of that is to be stored, even after a refusal."""

    card: Card
    state: CardState
    agent: Agent
    matrix: Matrix
    now: datetime
    facts: Facts = field(default_factory=Facts)
    events: list[Event] = field(default_factory=list)
    marks: list[tuple[HistoryKind, str]] = field(default_factory=list)
    """What to remember, and of which action."""
    assessed: Assessment | None = None
    given: StandingTerms | None = None
    """A standing approval that was just given."""
    signed_in_at: datetime | None = None
    """When the person who decides last proved who they are."""
    hash_key: bytes = field(default=b"", repr=False)
    """Whoever stores the case sets it."""

    @property
    def action_hash(self) -> str:
        """Equal for the same action, and safe to store. What is left of an erased card carries the stored one."""
        return self.card.fingerprint if self.state.erasure else hashes.keyed(self.hash_key, self.card.fingerprint)

    @property
    def action_hashes(self) -> tuple[str, str]:
        """Each hash under which another card's claim or mark is about this action."""
        return self.action_hash, hashes.any_arguments(self.card)

    @property
    def assessment(self) -> Assessment:
        """Under the present matrix, beside what earlier ones demanded."""
        if self.assessed is None:
            self.assessed = assess(self.card, self.agent, self.matrix, self.state.requirements)
        return self.assessed

    @property
    def pause(self) -> Pause | None:
        return next((each for each in self.facts.pauses if each.covers(self.agent.name, self.card.environment)), None)

    @property
    def needs_acknowledgement(self) -> bool:
        return bool(self.card.unknowns) or not self.state.requirements.mild

    def conflict_key(self, requirements: Requirements | None = None) -> ConflictKey:
        requirements = requirements or self.state.requirements
        cwd = self.card.execution.cwd if self.card.execution else None
        return ConflictKey(
            agent=self.agent.first_name or self.agent.name,
            environment=self.card.environment or "",
            action=self.action_hash,
            cwd=cwd and patterns.resolved(cwd),
            mild=requirements.mild,
            targets=requirements.targets,
            in_any_cwd=self.state.erasure is not None,
        )

    def move(self, act: Act, status: Status, *reasons: Reason) -> None:
        self.state.status = lifecycle.checked(act, self.state.status, status)
        self.state.reasons = reasons

    def close(self, act: Act, status: Status, why: Reason) -> None:
        self.move(act, status, why)
        self.state.drop_grant()

    def record(self, type_: str, actor: Actor = Actor.SYSTEM, person: str | None = None, **data: Any) -> None:
        self.events.append(Event(type_, actor, person, data))

    def mark(self, kind: HistoryKind, action: str | None = None) -> None:
        if (mark := (kind, action or self.action_hash)) not in self.marks:
            self.marks.append(mark)

    def out_of_turn(self) -> Conflict:
        """The refusal for an act that the card's status does not allow. It names what happened instead."""
        state = self.state
        if state.status is Status.APPROVED:
            text = _("This card was already approved by %(people)s.")
            if state.covered:
                text = _("This card is already covered by the standing approval of %(people)s.")
            return Conflict(reason("already_decided", text, people=", ".join(state.approvers)))
        code = "not_awaiting_decision" if state.is_open else "card_closed"
        why = " ".join(each.message for each in state.reasons[:3])
        found = reason(code, _("This card is %(status)s. %(why)s"), status=state.status, why=why)
        return Conflict(about(found, because=state.reasons[:3]))


def erased() -> Conflict:
    return Conflict(reason("card_closed", _("This card was erased, and never opens again. Submit a new one.")))


def paused(pause: Pause) -> Reason:
    return reason("paused", _("A stop switch is on: %(reason)s"), reason=pause.reason)
