"""The review page, which shows what a matrix would do before it is published, restored or confirmed."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import F
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _

from admission.accounts.roles import Right
from admission.admin.changes import PublishMatrix
from admission.base.errors import Conflict, Invalid, Refusal
from admission.card.lifecycle import Status
from admission.policy.matrix import Matrix
from approvals.accounts.proposals import needs_second_admin, why_refused
from approvals.core import policy
from approvals.display.values.previews import preview
from approvals.display.wording import budgeted_rules, matrix_diff
from approvals.display.wording.backtests import route_changes
from approvals.matrices import backtests, checks, drafts, past_routings
from approvals.matrices.drafts import Candidate
from approvals.models import Backtest, MatrixVersion, Proposal
from approvals.operations import admin_changes
from approvals.web.accounts import signed_in
from approvals.web.editor import simulate
from approvals.web.editor.common import READ, WRITE, error_text, merged_as_chosen, page, reverted_changes, with_draft
from approvals.web.editor.fields import LongText, Text
from approvals.web.forms import Form

_NOTE_SESSION_KEY = "matrix_note"


class PublishForm(Form):
    seen = Text(widget=forms.HiddenInput)
    note = LongText(
        label=_("Why this change"),
        help_text=_("Kept with the version, for whoever reads the history."),
        required=True,
        max_length=2000,
    )
    backtested = forms.BooleanField(
        widget=forms.HiddenInput,
        error_messages={"required": _("Wait for the backtest, or tick the box to publish without it.")},
    )
    unasked = forms.BooleanField(
        label=_("I confirm that this much may happen with nobody asked"),
        error_messages={"required": _("Nothing was published. First confirm what agents may do with nobody asked.")},
    )


@page(Right.ADMINISTER, READ + WRITE)
@with_draft
def review(request: HttpRequest, draft: Candidate, matrix: Matrix) -> HttpResponse:
    if draft.is_behind:
        return _merge_page(request, draft)
    return _publish_page(request, draft, {"draft": draft, "of_draft": True})


@page(Right.ADMINISTER, READ + WRITE)
def restore(request: HttpRequest, number: int) -> HttpResponse:
    version, in_force = get_object_or_404(MatrixVersion, number=number), policy.version_in_force()
    return _publish_page(request, Candidate(version.source, in_force.number, in_force), {"restored": version})


@page(Right.ADMINISTER, READ + WRITE)
def proposed(request: HttpRequest, proposal_id: int) -> HttpResponse:
    proposal, in_force = get_object_or_404(Proposal, pk=proposal_id), policy.version_in_force()
    change = proposal.change
    if not isinstance(change, PublishMatrix):
        raise Http404
    candidate = Candidate(change.source, change.base or in_force.number, in_force)
    if request.method == "POST":
        return _start_backtest(request, candidate)
    context = {"proposal": proposal, "may_confirm": why_refused(proposal, signed_in(request)) is None}
    return render(request, "matrix/review.html", _review_context(candidate) | context)


@page(Right.ADMINISTER)
def backtest(request: HttpRequest, backtest_id: int) -> HttpResponse:
    run = get_object_or_404(Backtest.objects.defer("source", "document"), pk=backtest_id)
    return render(request, "matrix/backtest.html", _backtest_context(run))


def _publish_page(request: HttpRequest, candidate: Candidate, context: dict[str, Any]) -> HttpResponse:
    if "backtest" in request.POST:
        return _start_backtest(request, candidate)
    seen = _seen(candidate)
    data = request.POST.copy() if request.method == "POST" else None
    form = PublishForm(data, initial={"seen": seen, "note": request.session.pop(_NOTE_SESSION_KEY, "")})
    if not _unasked(candidate):
        del form.fields["unasked"]
    if data is not None and data.get("seen") != seen:
        data["seen"] = seen
        # It was given for what the page showed before.
        data.pop("unasked", None)
        form.add_error(None, _("The matrix changed after you opened this page, so nothing was published. Look again."))
    elif form.is_valid():
        note, confirms = form.cleaned_data["note"], form.cleaned_data.get("unasked", False)
        change = PublishMatrix(source=candidate.source, note=note, base=candidate.base, confirms_unasked=confirms)
        try:
            proposal = admin_changes.submit(signed_in(request), change)
        except Refusal as refusal:
            form.add_error(None, error_text(refusal))
        else:
            if proposal:
                return redirect(proposal)
            messages.success(request, _("Version %(number)s is in force.") % {"number": policy.in_force().version})
            return redirect("matrix")
    context |= _review_context(candidate) | {"form": form, "needs_second_admin": needs_second_admin()}
    return render(request, "matrix/review.html", context, status=400 if form.errors else 200)


def _seen(candidate: Candidate) -> str:
    """Returns a token for both sides of the diff that a page shows, to detect that either has changed."""
    return f"{candidate.in_force.number}:{candidate.digest}"


def _unasked(candidate: Candidate) -> list[budgeted_rules.Statement]:
    return budgeted_rules.to_confirm(candidate.in_force.matrix, candidate.matrix) if candidate.matrix else []


def _review_context(candidate: Candidate) -> dict[str, Any]:
    difference = matrix_diff.between(candidate.in_force.source, candidate.source)
    context: dict[str, Any] = {"candidate": candidate, "difference": difference}
    if (matrix := candidate.matrix) is None:
        return context
    results = simulate.results(matrix)
    return context | {
        "changes": matrix_diff.changes(candidate.in_force.matrix, matrix),
        "reverted": reverted_changes(candidate),
        "warnings": checks.warnings(matrix),
        "unasked": _unasked(candidate),
        "fresh_starts": checks.fresh_starts(candidate.in_force.matrix, matrix),
        "results": results,
        "failing": sum(not each["passes"] for each in results),
        **_backtest_context(drafts.backtest_of(candidate)),
    }


def _backtest_context(run: Backtest | None) -> dict[str, Any]:
    if run is None or run.finished_at is None or run.failed:
        return {"run": run}
    changes, drift = run.tally.changes, run.tally.drift
    unjudged = run.tally.unjudged_examples
    examples = [*unjudged, *(each for change in (*changes, *drift) for each in change.examples)]
    previews = {content: preview(args) for content, args in past_routings.arguments(examples)}
    return {
        "run": run,
        "is_in_force": Backtest.objects.filter(id=run.id, source=F("baseline__source")).exists(),
        "outdated": drafts.is_outdated(run),
        "moves": route_changes(changes, previews),
        "drift": route_changes(drift, previews),
        "unjudged": [(each, previews.get(each.content or 0, "")) for each in unjudged],
        "supposes_standing": any(each.after is Status.APPROVED for each in changes),
    }


def _start_backtest(request: HttpRequest, candidate: Candidate) -> HttpResponse:
    run = None
    try:
        # A page that shows an older text must not be given the figures of this one.
        if request.POST.get("seen") == _seen(candidate):
            run = backtests.start(candidate.source, signed_in(request))
    except Invalid as refusal:
        messages.warning(request, error_text(refusal))
    if run and request.htmx:  # type: ignore[attr-defined]
        return render(request, "matrix/backtest.html", _backtest_context(run))
    return redirect(request.path)


def _merge_page(request: HttpRequest, draft: Candidate) -> HttpResponse:
    """Offers a merge, because someone published since this draft began and it would revert their change."""
    base = MatrixVersion.objects.get(number=draft.base)
    try:
        merge = merged_as_chosen(request, base.source, draft.source, draft.in_force.source)
    except Invalid:
        merge = None
    sources = {"mine": draft.source} | ({"merge": merge.source} if merge else {})
    if (source := sources.get(request.POST.get("way", ""))) and request.POST.get("seen") == _seen(draft):
        try:
            drafts.save(signed_in(request), source, seen=draft.digest, base=draft.in_force.number)
        except (Conflict, Invalid) as refusal:
            messages.warning(request, error_text(refusal))
        request.session[_NOTE_SESSION_KEY] = request.POST.get("note", "")
        return redirect("matrix_review")
    if request.htmx:  # type: ignore[attr-defined]
        return redirect("matrix_review")
    context = {
        "draft": draft,
        "merge": merge,
        "seen": _seen(draft),
        "note": request.POST.get("note"),
        "changes": matrix_diff.changes(base.matrix, draft.in_force.matrix),
        "difference": matrix_diff.between(base.source, draft.in_force.source),
    }
    return render(request, "matrix/behind.html", context, status=409 if request.method == "POST" else 200)
