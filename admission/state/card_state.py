"""The state of a card.

It is stored as JSON, so a new field needs a default and an old one keeps its meaning.
An alias is the name under which a field is stored.
"""

from datetime import datetime, timedelta
from typing import Self

from pydantic import BaseModel, Field

from admission.base.reasons import Reason
from admission.base.schema import Choice
from admission.card.lifecycle import OPEN, Status
from admission.policy.matrix import Step
from admission.policy.requirements import RequiredApproval, Requirements


class RunResult(Choice):
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    NOT_EXECUTED = "not_executed"
    UNKNOWN = "unknown"


class Finding(Choice):
    HAPPENED = "happened"
    NOT_HAPPENED = "not_happened"
    STILL_UNKNOWN = "still_unknown"


class TakeoverResult(Choice):
    DONE = "done"
    ABANDONED = "abandoned"
    HANDED_BACK = "handed_back"


class Acceptance(Choice):
    PENDING = "pending"
    ACCEPTED = "accepted"
    REJECTED = "rejected"


class Judgement(BaseModel, frozen=True):
    verdict: Acceptance
    by: str
    reason: str = ""


class Answer(BaseModel, frozen=True):
    decision: str
    by: str
    """Whose vote completed the quorum."""
    option: str | None = None


class ConflictKey(BaseModel, frozen=True):
    """As much of a card as says whether it collides with another."""

    agent: str
    environment: str
    action: str
    cwd: str | None
    mild: bool
    targets: tuple[str, ...]
    in_any_cwd: bool = False
    """Its own was erased."""


class Vote(BaseModel, frozen=True):
    """An approval, with the standing that its author had. That standing can shrink later, and never grows."""

    by: str
    groups: tuple[str, ...]
    escalations: tuple[tuple[str, Step], ...]
    """Each rule and step that had joined a group by then."""
    independent: bool
    valid_for: timedelta | None = None
    option: str | None = None

    def counts_for(self, requirement: RequiredApproval) -> bool:
        """Invariant: an escalation after a vote does not widen that vote, or a timer could complete a quorum."""
        joined = [step.to for step in requirement.escalate if (requirement.rule, step) in self.escalations]
        in_group = any(group in self.groups for group in (requirement.reviewers, *joined))
        return in_group and (self.independent or not requirement.independent)


class EscalationTimer(BaseModel):
    """One rule's escalation."""

    since: datetime
    fired: list[Step] = []


class EvidenceRequest(BaseModel):
    id: str
    text: str
    by: str
    answered_in: int | None = None
    """The revision that answered it, or said why it could not."""


class Admission(BaseModel, frozen=True):
    attempt: str
    at: datetime
    report_by: datetime
    request: str
    """A hash of the preflight, by which a replay is known."""


class Outcome(BaseModel, frozen=True):
    result: RunResult
    at: datetime
    reported: bool
    """False if the agent said nothing in time."""


class UnknownEffect(BaseModel, validate_by_name=True, serialize_by_alias=True):
    """Nobody knows whether the action happened."""

    since: datetime
    conflict_keys: list[ConflictKey] = Field(default=[], alias="footprints")
    """Of every revision made under the doubt, so that revising sheds nothing."""
    contested: bool = False
    """Accounts contradict each other, and only a person can settle it."""
    until_reported: bool = False
    """The agent has only been silent, so its late report settles it."""


class Takeover(BaseModel):
    by: str
    at: datetime
    result: TakeoverResult | None = None
    observed: bool = False


class Edit(BaseModel, frozen=True):
    by: str
    digest: str
    """Of the revision that it made."""


class Erasure(BaseModel, frozen=True):
    at: datetime
    by: str | None = None
    """The admin. None for the command line, and for retention."""
    reason: str = ""
    days: int | None = None
    """The retention age, if that is why."""


class CardState(BaseModel, validate_by_name=True, serialize_by_alias=True):
    status: Status
    reasons: tuple[Reason, ...] = ()
    revision: int = 1
    refreshes: int = 0
    digest: str
    requirements: Requirements = Field(alias="demands")
    started_at: datetime
    """From when the final deadline is counted."""
    expires_at: datetime
    granted_at: datetime | None = None
    """When the last needed vote came, or the card became automatic."""
    valid_until: datetime | None = None
    lost_to_policy: bool = False
    """It could have been admitted until the matrix, a group or a hold changed that."""
    votes: list[Vote] = []
    standing: str | None = None
    """The id of the standing approval for which its one vote stands."""
    covered: bool = False
    """That vote was cast for its author, who did not read this revision."""
    ballot: int = 1
    """Rises whenever someone who has voted on this digest may rightly vote again."""
    clocks: dict[str, EscalationTimer] = {}
    requests: list[EvidenceRequest] = []
    gaps: tuple[Reason, ...] = ()
    """Why the card is with the agent until its next revision, whatever else changes."""
    admission: Admission | None = None
    outcome: Outcome | None = None
    unknown_effect: UnknownEffect | None = Field(default=None, alias="doubt")
    declared_unknown: list[str] = Field(default=[], alias="doubted_actions")
    """Those declared with `prior_effect: unknown`. Repeating the declaration does not reopen a settled one."""
    known: Finding | None = None
    observations: int = 0
    observed_bytes: int = 0
    """Of its agent's observations together."""
    takeover: Takeover | None = None
    reminded_at: datetime | None = None
    editors: list[str] = []
    """Who changed the arguments. They stay named until the agent asks for another action."""
    last_edit: Edit | None = None
    answer: Answer | None = None
    looked_at: bool = False
    """It has a definite observation from after its admission."""
    judgement: Judgement | None = None
    erasure: Erasure | None = None
    """The first, which took the revisions."""
    erased_up_to: int = 0
    """`accounts_given` at the latest."""
    lost_since: datetime | None = None
    """It came back from a backup of this time, and what happened to it afterwards is not known."""
    lost_in_failover: bool = False
    """That backup was a replica of the database."""

    @classmethod
    def unrouted(cls, digest: str, requirements: Requirements, now: datetime) -> Self:
        """Blocked until routing says otherwise."""
        return cls(status=Status.BLOCKED, digest=digest, requirements=requirements, started_at=now, expires_at=now)

    @property
    def is_open(self) -> bool:
        return self.status in OPEN

    @property
    def unsettled(self) -> bool:
        return self.unknown_effect is not None

    @property
    def accounts_given(self) -> int:
        """Observations and the report, which can still come after an erasure."""
        return self.observations + bool(self.outcome and self.outcome.reported)

    @property
    def holds_content(self) -> bool:
        return self.erasure is None or self.accounts_given > self.erased_up_to

    @property
    def open_takeover(self) -> Takeover | None:
        return self.takeover if self.takeover and self.takeover.result is None else None

    @property
    def acceptance(self) -> Acceptance | None:
        if self.judgement:
            return self.judgement.verdict
        reported = self.outcome is not None and self.outcome.result in (RunResult.SUCCEEDED, RunResult.FAILED)
        executed = self.admission is not None and (reported or self.known is Finding.HAPPENED)
        return Acceptance.PENDING if executed and self.requirements.verify and self.requirements.writing else None

    @property
    def report_due(self) -> datetime | None:
        """Set while a writing action is in flight."""
        return self.admission.report_by if self.admission and self.requirements.writing and not self.outcome else None

    @property
    def approvers(self) -> list[str]:
        """Those whose votes count. Someone who has left the group since is not among them."""
        return [vote.by for vote in self.votes if any(map(vote.counts_for, self.requirements.approvals))]

    def has_reason(self, *codes: str) -> bool:
        return any(each.code in codes for each in self.reasons)

    def drop_grant(self) -> None:
        self.granted_at = self.valid_until = None

    def void_votes(self) -> None:
        if self.votes:
            self.votes = []
            self.ballot += 1
        self.standing, self.covered = None, False
        self.drop_grant()
