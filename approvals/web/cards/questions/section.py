"""What a card's page shows of a typed question: the answers so far, and the form."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.http import QueryDict
from django.utils.translation import gettext as _

from admission.card.lifecycle import Verdict
from admission.policy.questions import schemas
from approvals.cards import answers, records
from approvals.models import Card
from approvals.web.cards.questions import fields, rows
from approvals.web.cards.questions.form import Entry


@dataclass(frozen=True)
class Given:
    """A value, and all whose present answer it is."""

    name: str
    value: Any
    rows: list[rows.Row]
    people: list[str]
    is_agreed: bool


class QuestionSection:
    def __init__(self, card: Card, sent: QueryDict | None = None) -> None:
        self._card, self._sent = card, sent or QueryDict()
        self.adopts = self._sent.get("adopt", "")

    def on(self, card: Card) -> "QuestionSection":
        """Returns it for the card as it now stands. The errors are kept unless the card was revised meanwhile."""
        later = QuestionSection(card, self._sent)
        if card.state.digest == self._card.state.digest:
            later.top = self.top
        return later

    @cached_property
    def top(self) -> Entry:
        return Entry(fields.of(schemas.read(self._card.body.answer_schema or {})), self._sent)

    @cached_property
    def given(self) -> list[Given]:
        state = self._card.state
        if state.erasure:
            return []
        decisions = records.decisions(self._card)
        latest = {each.by.username: each for each in decisions if each.verdict == Verdict.ANSWER}
        values = answers.given(latest.values())
        by_mark: dict[str, list[str]] = {}
        for vote in (each for each in state.votes if each.by in latest):
            by_mark.setdefault(vote.option or "", []).append(vote.by)
        closed_by = state.answer and state.answer.by
        found = []
        for mark, people in by_mark.items():
            value = values[latest[people[-1]].seq].get("value")
            found.append(Given(mark, value, list(rows.of(self.top.field, value)), people, closed_by in people))
        return sorted(found, key=lambda each: not each.is_agreed)

    def value(self) -> Any:
        """Returns the answer that was sent, or raises a ValueError that says what to do next."""
        if self.adopts in ("", "own"):
            value = self.top.value()
            if any(each.errors for each in self.top):
                raise ValueError(_("Your answer was not sent. Correct the marked fields."))
            return value
        if adopted := next((each for each in self.given if each.name == self.adopts), None):
            return adopted.value
        raise ValueError(_("The answer that you agreed with has been changed. Read the answers again."))
