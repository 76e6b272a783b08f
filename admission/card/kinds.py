"""The kinds of card. Each class says how its kind differs, so that no other rule has to list the kinds."""

from abc import ABC, abstractmethod
from typing import Any

from admission.base.reasons import Reason, clipped, gettext_noop as _, reason
from admission.base.schema import Choice
from admission.card.lifecycle import Act, Verdict

ERASED_TEXT = "[erased]"

_ON_ANY_CARD = frozenset({Verdict.REJECT, Verdict.REQUEST_EVIDENCE, Verdict.FEEDBACK})


class Kind(Choice):
    APPROVAL = "approval"
    REVIEW = "review"
    CHOICE = "choice"
    QUESTION = "question"


class CardKind(ABC):
    subject_field: str
    """The field that holds what people are asked about."""
    detail_fields: tuple[str, ...] = ()
    """The objects that it needs beside that. An erasure empties them."""
    verdicts: frozenset[Verdict]
    vote: Verdict
    """The decision that counts towards its quorum."""
    vote_act: Act
    can_change_vote = False
    warning: str
    """The warning in its agent's `message` for as long as the card allows nothing."""

    @property
    def fields(self) -> tuple[str, ...]:
        """The keys that a card of this kind must have, and no other may."""
        return self.subject_field, *self.detail_fields

    @abstractmethod
    def erased_subject(self, subject: Any) -> Any:
        """What an erasure leaves of the value of `subject_field`."""


class ApprovalKind(CardKind):
    """Asks to run an action. No other kind can be admitted."""

    subject_field = "action"
    verdicts = frozenset(Verdict) - {Verdict.CHOOSE, Verdict.ANSWER}
    vote, vote_act = Verdict.APPROVE, Act.APPROVE
    warning = "Do not run the action"

    def erased_subject(self, subject: Any) -> Any:
        """Leaves no `args`, since an empty object would read as the arguments."""
        return {"tool": subject.tool}


class AnsweredKind(CardKind):
    """Asks for an answer, which closes the card and permits nothing."""

    vote_act = Act.ANSWER
    warning = "Do not act on this"

    @abstractmethod
    def answer(self, subject: Any, option: str | None, by: str, comment: str) -> Reason:
        """The reason with which the card closes."""


class ReviewKind(AnsweredKind):
    """Asks a person to accept a conclusion."""

    subject_field = "conclusion"
    verdicts = _ON_ANY_CARD | {Verdict.ACCEPT}
    vote = Verdict.ACCEPT

    def erased_subject(self, subject: Any) -> Any:
        return ERASED_TEXT

    def answer(self, subject: Any, option: str | None, by: str, comment: str) -> Reason:
        return reason("accepted", _("%(by)s accepted the conclusion. %(reason)s"), by=by, reason=comment)


class ChoiceKind(AnsweredKind):
    """Asks a person to choose one of several options."""

    subject_field = "options"
    verdicts = _ON_ANY_CARD | {Verdict.CHOOSE}
    vote = Verdict.CHOOSE
    # Otherwise two people who differ would leave the card open for good.
    can_change_vote = True

    def erased_subject(self, subject: Any) -> Any:
        return [{"id": each.id, "label": ERASED_TEXT} for each in subject]

    def answer(self, subject: Any, option: str | None, by: str, comment: str) -> Reason:
        label = next(each.label for each in subject if each.id == option)
        text = _("%(by)s chose %(option)s (%(label)s). %(reason)s")
        return reason("chosen", text, option=option, label=clipped(label), by=by, reason=comment)


class QuestionKind(AnsweredKind):
    """Asks a person for a value that fits a schema."""

    subject_field = "question"
    detail_fields = ("schema",)
    verdicts = _ON_ANY_CARD | {Verdict.ANSWER}
    vote = Verdict.ANSWER
    can_change_vote = True

    def erased_subject(self, subject: Any) -> Any:
        return ERASED_TEXT

    def answer(self, subject: Any, option: str | None, by: str, comment: str) -> Reason:
        return reason("answered", _("%(by)s answered the question. %(reason)s"), by=by, reason=comment)


KINDS: dict[Kind, CardKind] = {
    Kind.APPROVAL: ApprovalKind(),
    Kind.REVIEW: ReviewKind(),
    Kind.CHOICE: ChoiceKind(),
    Kind.QUESTION: QuestionKind(),
}
