"""Turns the figures and suggestions into charts and sentences."""

from bisect import bisect_right
from datetime import date, timedelta
from itertools import pairwise

from django.utils import formats
from django.utils.translation import gettext as _, pgettext

from approvals.display.wording import times
from approvals.insights.figures import Day, Workload
from approvals.insights.suggestions import Suggestion
from approvals.models.summaries import Expiry, Way
from approvals.web.insights.charts import Chart, Row, Series

_WAITS = (10, 60, 5 * 60, 15 * 60, 3600, 4 * 3600)


def routes(days: list[Day]) -> Chart:
    series = [
        Series(Way.ASKED, _("Put to people")),
        Series(Way.COVERED, _("Standing approval")),
        Series(Way.AUTOMATIC, _("Automatic")),
        *([Series(Way.TRIAL, _("On trial"))] if any(day.ways[Way.TRIAL] for day in days) else []),
        Series(Way.BLOCKED, _("Blocked")),
        Series(Way.INCOMPLETE, _("Incomplete")),
    ]
    return Chart(series, [Row(day_name(day.date), [day.ways[each.name] for each in series]) for day in days])


def expiries(days: list[Day]) -> Chart:
    series = [
        Series(Expiry.UNANSWERED, _("Expired unanswered")),
        Series(Expiry.UNUSED, _("Allowed, never run")),
        Series(Expiry.STUCK, _("Blocked or incomplete")),
    ]
    return Chart(series, [Row(day_name(day.date), [day.expiries[each.name] for each in series]) for day in days])


def waits(load: Workload) -> Chart:
    bounds = [times.span(timedelta(seconds=each)) for each in _WAITS]
    labels = [_("Under %(time)s") % {"time": bounds[0]}]
    labels += [_("%(low)s to %(high)s") % {"low": low, "high": high} for low, high in pairwise(bounds)]
    labels += [_("%(time)s or more") % {"time": bounds[-1]}]
    counts = [0] * len(labels)
    for wait, count in load.waits.items():
        counts[bisect_right(_WAITS, wait)] += count
    rows = [Row(label, [count, 0]) for label, count in zip(labels, counts, strict=True)]
    return Chart(_outcome_series()[:2], [*rows, Row(_("Expired unanswered"), [0, load.unanswered])])


def groups(loads: dict[str, Workload]) -> Chart:
    rows = [Row(name, [each.decided, each.unanswered, each.waiting, each.other]) for name, each in loads.items()]
    return Chart(_outcome_series(), rows)


def why_not_automatic(suggestion: Suggestion) -> str:
    """Says why cards would still go to people if the rule were automatic."""
    holds = {
        "effect_needs_person": _("Their effect needs a person, unless an automatic rule keeps it within budgets."),
        "has_unknowns": _("They list unknowns."),
        "weak_isolation": _("They run in a terminal, or in a sandbox that is only partly enforced."),
        "condition_error": _("A condition fails on them."),
        "over_budget": _("They went beyond a budget."),
    }
    sentences = [text for code, text in holds.items() if code in suggestion.holds]
    if suggestion.other_rules:
        sentences.append(_("Other rules ask too: %(rules)s.") % {"rules": ", ".join(sorted(suggestion.other_rules))})
    return " ".join(sentences)


def _outcome_series() -> list[Series]:
    return [
        Series("decided", _("Decided")),
        Series(Expiry.UNANSWERED, _("Expired unanswered")),
        Series("waiting", _("Still waiting")),
        Series("other", _("Ended otherwise")),
    ]


def day_name(day: date) -> str:
    return formats.date_format(day, pgettext("date format", "j M"))
