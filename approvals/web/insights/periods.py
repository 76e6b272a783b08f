"""Reads the period that a request to Insights asks for."""

from typing import Any

from django import forms
from django.http import QueryDict

from approvals.insights.period import DEFAULT_LENGTH, LENGTHS, LONGEST, Period
from approvals.web.insights import panels


class Asked:
    """A length that cannot be read gives the default period, and a page that says so."""

    def __init__(self, query: QueryDict) -> None:
        try:
            days = forms.IntegerField(min_value=1, max_value=LONGEST, required=False).clean(query.get("days"))
            self.status = 200
        except forms.ValidationError:
            days, self.status = None, 400
        self.period = Period.last(days or DEFAULT_LENGTH)

    @property
    def context(self) -> dict[str, Any]:
        """What `insights/page.html` needs."""
        return {
            "period": self.period,
            "since": panels.day_name(self.period.dates[0]),
            "lengths": LENGTHS,
            "refused_length": None if self.status == 200 else LONGEST,
        }
