"""What another matrix would have done with past cards."""

from datetime import datetime
from typing import Self

from pydantic import BaseModel

from admission import trial
from admission.card import Card
from admission.case import Case
from admission.facts import Agent, Facts, History, Pause
from admission.lifecycle import Status
from admission.matrix import Matrix

EXAMPLES_KEPT = 10


class Circumstances(BaseModel, frozen=True):
    """All that a routing depended on, besides the card, the matrix and the time."""

    history: History = History()
    paused: bool = False
    unsettled: bool = False
    environments: tuple[str, ...] = ()

    @classmethod
    def of(cls, case: Case) -> Self:
        return cls(
            history=case.facts.history,
            paused=case.pause is not None,
            unsettled=case.state.unsettled,
            environments=tuple(sorted(case.agent.environments)),
        )


class Example(BaseModel, frozen=True):
    card: str
    at: datetime
    agent: str
    tool: str
    environment: str


class Change(BaseModel):
    """The cards that would go from one route to another."""

    before: Status
    after: Status
    was_rejected: bool = False
    """A person rejected or stopped them, and they would now run unasked."""
    count: int = 0
    examples: list[Example] = []
    """The latest ones, newest first."""


class Tally(BaseModel):
    """Its size does not grow with the number of cards."""

    cards: int = 0
    changes: list[Change] = []
    """The gravest first."""

    @property
    def changed(self) -> int:
        return sum(each.count for each in self.changes)

    @property
    def rejected_now_automatic(self) -> int:
        return sum(each.count for each in self.changes if each.was_rejected)

    @property
    def prompts_saved(self) -> int:
        return sum(each.count for each in self.changes if each.before is Status.REQUIRES_APPROVAL)

    @property
    def prompts_added(self) -> int:
        return sum(each.count for each in self.changes if each.after is Status.REQUIRES_APPROVAL)

    def add(self, before: Status, after: Status, example: Example, *, rejected: bool) -> None:
        self.cards += 1
        if before is after:
            return
        kind = (before, after, rejected and after is Status.AUTO_CANDIDATE)
        change = next((each for each in self.changes if (each.before, each.after, each.was_rejected) == kind), None)
        if change is None:
            change = Change(before=before, after=after, was_rejected=kind[2])
            self.changes = sorted([*self.changes, change], key=_gravity)
        change.count += 1
        change.examples = sorted([*change.examples, example], key=lambda each: each.at, reverse=True)[:EXAMPLES_KEPT]


def replay(matrix: Matrix, card: Card, agent: str, at: datetime, then: Circumstances) -> Status:
    facts = Facts(pauses=(Pause(None, None, ""),) if then.paused else (), history=then.history)
    caller = Agent(agent, frozenset(then.environments))
    return trial.routed(card, caller, matrix, at, facts, unsettled=then.unsettled).state.status


def _gravity(change: Change) -> tuple[bool, bool, bool, str, str]:
    unasked, unblocked = change.after is Status.AUTO_CANDIDATE, change.before is Status.BLOCKED
    return not change.was_rejected, not unasked, not unblocked, change.before, change.after
