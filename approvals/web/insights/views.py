"""The Insights page, and the button that puts one of its suggestions in the admin's draft."""

import glob
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _

from admission.accounts.roles import Right
from admission.base.errors import Refusal, invalid
from admission.policy.matrix import Matrix, Route
from approvals.core import policy
from approvals.insights import figures, rules, suggestions, summaries
from approvals.insights.period import Period
from approvals.matrices import backtests, drafts
from approvals.matrices.drafts import Candidate
from approvals.matrices.text import patching
from approvals.models import Card
from approvals.web.accounts import signed_in
from approvals.web.editor import common, items
from approvals.web.insights import panels, periods, trials

LISTED = 10
_METHOD = {
    "fewest_cards": rules.FEWEST_CARDS,
    "percent_well": rules.PERCENT_WELL,
    "fewest_timed": rules.FEWEST_TIMED,
    "percent_hasty": rules.PERCENT_HASTY,
    "tried": suggestions.TRIED,
    "one_in": round(1 / suggestions.SAMPLE),
    "standing_for": suggestions.STANDING_FOR,
    "speed": summaries.CHARACTERS_A_SECOND,
    "shortest": summaries.MIN_READING_TIME,
    "longest": summaries.MAX_READING_TIME,
}


@common.page(Right.READ_ALL)
def page(request: HttpRequest) -> HttpResponse:
    asked = periods.Asked(request.GET)
    period, matrix = asked.period, policy.in_force().matrix
    days, (everyone, loads), records = figures.days(period), figures.workloads(period), rules.rule_stats(period, matrix)
    needless = [each for each in records if each.is_needless]
    unread = sorted((each for each in records if each.is_unread), key=lambda each: (-each.hasty, each.name))
    suggested = [(each, suggestions.suggest(each, period, matrix)) for each in needless[:LISTED]]
    context: dict[str, Any] = {
        **asked.context,
        "trials": trials.overview(period),
        "has_cards": Card.objects.exists(),
        "routes": panels.routes(days),
        "expiries": panels.expiries(days),
        "waits": panels.waits(everyone),
        "groups": panels.groups(loads),
        "everyone": everyone,
        "loads": loads,
        "records": records,
        "needless": [
            (stats, suggestion, panels.why_not_automatic(suggestion), _new_rule(suggestion))
            for stats, suggestion in suggested
        ],
        "unlisted": len(needless[LISTED:]),
        "unread": unread,
        "together": sorted((each for each in records if each.together), key=lambda each: -each.together)[:LISTED],
        "enough_timed": sum(each.timed >= rules.FEWEST_TIMED for each in records),
        "method": _METHOD,
    }
    return render(request, "insights/insights.html", context, status=asked.status)


@common.page(Right.ADMINISTER, common.WRITE)
@common.with_draft
def apply_suggestion(request: HttpRequest, draft: Candidate, drafted: Matrix) -> HttpResponse:
    period, name = periods.Asked(request.POST).period, request.POST.get("rule", "")
    try:
        change = _still_offered(name, request.POST.get("change", ""), period, draft.in_force.matrix)
        is_new = _write(request, draft, drafted, name, change)
        saved = drafts.for_author(signed_in(request))
        # A draft that is behind must first be combined with the version in force, and the review page asks for that.
        if not saved.is_behind and ((run := drafts.backtest_of(saved)) is None or drafts.is_outdated(run)):
            backtests.start(saved.source, signed_in(request))
    except Refusal as refusal:
        messages.warning(request, common.error_text(refusal))
        return redirect(reverse("insights", query={"days": len(period.dates)}))
    if is_new and draft.differs:
        messages.success(request, _("Added to the changes already in your draft. Nothing is in force yet."))
    else:
        messages.success(request, _("Saved in your draft. It is not in force until you publish it."))
    return redirect("matrix_review")


def _new_rule(suggestion: suggestions.Suggestion) -> str:
    """Returns the URL of the form for an automatic rule that reaches no further than the cards that support it."""
    # An agent chose the tool's name, and one such as * must not make every tool automatic.
    tool, environments = glob.escape(suggestion.main_tool), suggestion.main_environments
    return reverse("matrix_rule", query={"tool": tool, "environment": environments, "route": Route.AUTO.value})


def _still_offered(name: str, change: str, period: Period, matrix: Matrix) -> suggestions.Change:
    """Returns the change if it is still suggested. A card may have gone badly since the page was drawn."""
    stats = next((each for each in rules.rule_stats(period, matrix) if each.name == name), None)
    offered = suggestions.suggest(stats, period, matrix).change if stats and stats.is_needless else None
    if offered is None or offered != change:
        raise invalid(detail=_("That is no longer suggested, so your draft is unchanged."))
    return offered


def _write(request: HttpRequest, draft: Candidate, drafted: Matrix, name: str, change: suggestions.Change) -> bool:
    """Writes the change into the draft. Returns False if the draft has it already."""
    in_force, item = draft.in_force.matrix, items.RuleItem(drafted, name)
    if item.present() == items.RuleItem(suggestions.changed(in_force, name, change), name).present():
        return False
    if item.present() != items.RuleItem(in_force, name).present():
        raise invalid(detail=_("Your draft has another version of this rule. Publish or discard the draft first."))
    tree = patching.load(draft.source)
    item.write(tree, name, suggestions.keys(change))
    common.save(request, draft, tree)
    return True
