"""Who may move a card, from where, to where. Every change of status passes through this table."""

from collections.abc import Set
from dataclasses import dataclass
from enum import StrEnum

from admission.base.schema import Choice


class Status(StrEnum):
    REQUIRES_APPROVAL = "requires_approval"
    NEEDS_EVIDENCE = "needs_evidence"
    BLOCKED = "blocked"
    AUTO_CANDIDATE = "auto_candidate"
    APPROVED = "approved"
    ADMITTED = "admitted"
    REJECTED = "rejected"
    EXPIRED = "expired"
    TAKEN_OVER = "taken_over"
    STOPPED = "stopped"
    WITHDRAWN = "withdrawn"
    ANSWERED = "answered"


UNGRANTED = frozenset({Status.REQUIRES_APPROVAL, Status.NEEDS_EVIDENCE, Status.BLOCKED})
GRANTED = frozenset({Status.AUTO_CANDIDATE, Status.APPROVED})
OPEN = UNGRANTED | GRANTED
_ROUTED = OPEN - {Status.APPROVED}


class Actor(StrEnum):
    AGENT = "agent"
    PERSON = "person"
    SYSTEM = "system"
    COMMAND = "command"


class Act(StrEnum):
    SUBMIT = "submit"
    REVISE = "revise"
    REFRESH = "refresh"
    WITHDRAW = "withdraw"
    PREFLIGHT = "preflight"
    APPROVE = "approve"
    COVER = "cover"
    EDIT = "edit"
    ANSWER = "answer"
    REJECT = "reject"
    REQUEST_EVIDENCE = "request_evidence"
    TAKE_OVER = "take_over"
    FINISH_TAKEOVER = "finish_takeover"
    STOP = "stop"
    REROUTE = "reroute"
    EXPIRE = "expire"
    VOID = "void"


@dataclass(frozen=True)
class Move:
    actor: Actor
    start: Set[Status]
    end: Set[Status]
    """Where it can lead, besides leaving the status as it is."""


# Invariant: only a person's vote leads to `approved`, given on the card or through a standing approval.
# A refresh returns a card there only on votes that it still has.
MOVES = {
    Act.SUBMIT: Move(Actor.AGENT, {Status.BLOCKED}, _ROUTED),
    Act.REVISE: Move(Actor.AGENT, OPEN | {Status.REJECTED, Status.EXPIRED}, _ROUTED),
    Act.REFRESH: Move(Actor.AGENT, OPEN, OPEN),
    Act.WITHDRAW: Move(Actor.AGENT, OPEN, {Status.WITHDRAWN}),
    Act.PREFLIGHT: Move(Actor.AGENT, GRANTED, {Status.ADMITTED}),
    Act.APPROVE: Move(Actor.PERSON, {Status.REQUIRES_APPROVAL}, {Status.APPROVED}),
    Act.COVER: Move(Actor.PERSON, {Status.REQUIRES_APPROVAL}, {Status.APPROVED}),
    Act.EDIT: Move(Actor.PERSON, {Status.REQUIRES_APPROVAL}, UNGRANTED),
    Act.ANSWER: Move(Actor.PERSON, {Status.REQUIRES_APPROVAL}, {Status.ANSWERED}),
    Act.REJECT: Move(Actor.PERSON, UNGRANTED, {Status.REJECTED}),
    # A question takes a card off its trial, and the matrix may then block it.
    Act.REQUEST_EVIDENCE: Move(
        Actor.PERSON, {Status.REQUIRES_APPROVAL, Status.NEEDS_EVIDENCE}, {Status.NEEDS_EVIDENCE, Status.BLOCKED}
    ),
    Act.TAKE_OVER: Move(Actor.PERSON, OPEN | {Status.ADMITTED}, {Status.TAKEN_OVER}),
    Act.FINISH_TAKEOVER: Move(
        Actor.PERSON, {Status.TAKEN_OVER}, {Status.NEEDS_EVIDENCE, Status.BLOCKED, Status.ADMITTED}
    ),
    Act.STOP: Move(Actor.PERSON, OPEN, {Status.STOPPED}),
    Act.REROUTE: Move(Actor.SYSTEM, OPEN, _ROUTED),
    Act.EXPIRE: Move(Actor.SYSTEM, OPEN, {Status.EXPIRED}),
    Act.VOID: Move(Actor.SYSTEM, GRANTED, {Status.EXPIRED}),
}


class IllegalMove(RuntimeError):
    """A bug in this package. It is not a `Refusal`, so the transaction is rolled back and nothing is granted."""


def allows(act: Act, status: Status) -> bool:
    return status in MOVES[act].start


def checked(act: Act, start: Status, end: Status) -> Status:
    """Returns `end`, or raises `IllegalMove` if the table has no such move."""
    if not allows(act, start) or (end is not start and end not in MOVES[act].end):
        raise IllegalMove(f"{act} cannot take a card from {start} to {end}")
    return end


class Verdict(Choice):
    APPROVE = "approve"
    REJECT = "reject"
    REQUEST_EVIDENCE = "request_evidence"
    TAKE_OVER = "take_over"
    FINISH_TAKEOVER = "finish_takeover"
    STOP = "stop"
    ACCEPT = "accept"
    CHOOSE = "choose"
    ANSWER = "answer"
    REJECT_RESULT = "reject_result"
    FEEDBACK = "feedback"
    NOTE = "note"
