"""The history's filters."""

from collections.abc import Iterable
from typing import Any

from django.utils.translation import gettext_lazy as _

from admission.base import patterns
from admission.card.lifecycle import Status
from admission.state.card_state import Finding, RunResult, TakeoverResult
from approvals.cards.history import RESULT_REJECTED, Search
from approvals.core import policy
from approvals.display.wording import labels
from approvals.web.searching import MOST_SUGGESTED, AnyCase, Day, WordsAndDays, name_field


def _statuses() -> list[tuple[Any, Any]]:
    endings = [
        *((each.value, labels.result(each).text) for each in RunResult),
        *((each.value, labels.finding(each).text) for each in (Finding.HAPPENED, Finding.NOT_HAPPENED)),
        (TakeoverResult.DONE.value, _("Done by hand")),
        (TakeoverResult.ABANDONED.value, _("Abandoned")),
        (RESULT_REJECTED, _("Result rejected")),
    ]
    statuses = [(each.value, labels.status(each).text) for each in Status]
    return [("", _("Any")), *statuses, (_("How it ended"), endings)]


class SearchForm(WordsAndDays):
    agent = name_field(_("Agent"), "agents")
    tool = name_field(_("Tool"), "tools")
    environment = name_field(_("Environment"), "environments")
    person = name_field(_("Decided by"), "people")
    status = AnyCase(label=_("Status"), required=False, choices=_statuses)
    since = Day(label=_("From"), required=False)
    until = Day(label=_("To"), required=False)

    @property
    def search(self) -> Search:
        return Search(**self.cleaned_data)

    def suggestions(self) -> dict[str, Iterable[str]]:
        matrix = policy.in_force().matrix
        tools = sorted(filter(patterns.is_plain, matrix.tools))[:MOST_SUGGESTED]
        return super().suggestions() | {"tools": tools, "environments": sorted(matrix.environments)}
