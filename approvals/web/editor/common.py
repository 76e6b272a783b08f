"""Decorators and helpers for the views that work on a draft."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from admission.accounts.roles import Right
from admission.base.errors import Invalid, Refusal
from admission.policy.matrix import Matrix
from approvals.display.wording import matrix_diff
from approvals.display.wording.reasons import in_words, translated
from approvals.matrices import drafts, versions
from approvals.matrices.drafts import Candidate
from approvals.matrices.text import merging, patching
from approvals.web.access import View, needs
from approvals.web.accounts import signed_in
from approvals.web.forms import whole_number

READ, WRITE = ("GET", "HEAD"), ("POST",)


def page(right: Right, methods: tuple[str, ...] = READ) -> Callable[[View], View]:
    return lambda view: needs(right)(never_cache(require_http_methods(methods)(view)))


def with_draft(view: Callable[..., HttpResponse]) -> View:
    """Passes the admin's draft and its matrix to the view. An invalid draft redirects to the YAML page instead."""

    @wraps(view)
    def given(request: HttpRequest, **kwargs: Any) -> HttpResponse:
        author, base = signed_in(request), whole_number(request.POST, "base")
        draft = drafts.as_opened(author, base) if base else drafts.for_author(author)
        if (matrix := draft.matrix) is None:
            messages.warning(request, _("Your draft has a fault. Mend it here first, or discard the draft."))
            return redirect("matrix_yaml")
        return view(request, draft, matrix, **kwargs)

    return given


def save(
    request: HttpRequest, draft: Candidate, tree: dict[str, Any], by_way_of: dict[str, Any] | None = None
) -> Matrix:
    """Patches the draft's text to mean `tree` and saves it. Raises Invalid rather than leave the draft unreadable."""
    source = patching.patch(patching.patch(draft.source, by_way_of) if by_way_of else draft.source, tree)
    matrix, errors = drafts.read(source)
    if matrix is None:
        raise Invalid(errors)
    drafts.save(signed_in(request), source, seen=draft.digest, base=draft.base)
    return matrix


def merged_as_chosen(request: HttpRequest, base: str, mine: str, theirs: str) -> merging.Merge:
    """Merges, with each conflict resolved as chosen in the form of `matrix/conflicts.html`."""
    merge = merging.merge(base, mine, theirs)
    chosen = [each.place for at, each in enumerate(merge.conflicts) if request.POST.get(f"conflict_{at}") == "theirs"]
    return merging.merge(base, mine, theirs, take_theirs=chosen) if chosen else merge


def reverted_changes(candidate: Candidate) -> list[tuple[int, str]]:
    """Returns the published changes that the candidate would revert, each as its version and a sentence."""
    if not candidate.differs or candidate.is_behind or (matrix := candidate.matrix) is None:
        return []
    reverted = versions.reverted_by(candidate.source, matrix, candidate.in_force.number)
    return [(each.change.version, matrix_diff.in_words(each.change, each.author)) for each in reverted]


def error_text(refusal: Refusal) -> str:
    return " ".join(map(translated, refusal.errors)) if isinstance(refusal, Invalid) else in_words(refusal.reason)


def query_param(request: HttpRequest, name: str) -> str:
    """Returns a GET parameter without NULs, which PostgreSQL refuses in a query."""
    return request.GET.get(name, "").replace("\x00", "").strip()
