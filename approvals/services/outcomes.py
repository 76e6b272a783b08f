"""What became of an action: the agent's report, and anyone's observation."""

from uuid import UUID

from admission.commands import report as outcomes
from approvals.models import Card, Observation, Outcome, User
from approvals.services import deadlines
from approvals.services.transitions import transition


def report(card_id: UUID, told: outcomes.Report) -> Card:
    with transition(card_id) as step:
        if outcomes.report(step.case, told):
            record = Outcome(
                admission_id=card_id,
                seq=step.seq_of("reported"),
                result=told.result,
                reported=True,
                content=step.keep(told.plain()),
                at=step.case.now,
            )
            step.records.append(record)
    deadlines.release_after(step)
    return step.card


def observe(card_id: UUID, seen: outcomes.Observation, person: User | None = None) -> Card:
    """By a person if one is given, else by the card's agent."""
    with transition(card_id, person) as step:
        outcomes.observe(step.case, seen, person.username if person else None)
        record = Observation(
            card=step.card,
            seq=step.seq_of("observed"),
            by=person,
            effect=seen.effect,
            content=step.keep(seen.plain()),
            at=step.case.now,
        )
        step.records.append(record)
        # An open card may have been blocked by the very doubt that this settles.
        step.store_marks()
        step.catch_up()
    deadlines.release_after(step)
    return step.card
