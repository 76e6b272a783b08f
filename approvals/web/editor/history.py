"""Past versions of the matrix."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from admission.accounts.roles import Right
from approvals.core import policy
from approvals.display.wording import matrix_diff
from approvals.models import MatrixVersion
from approvals.web.editor.drafting import page
from approvals.web.editor.reading import paged
from approvals.web.editor.text import download


@page(Right.READ_ALL)
def versions(request: HttpRequest) -> HttpResponse:
    newest_first = MatrixVersion.objects.select_related("author").defer("source", "document").order_by("-number")
    context = {"versions": paged(request, "versions", newest_first), "in_force": policy.in_force().version}
    return render(request, "matrix/versions.html", context)


@page(Right.READ_ALL)
def version(request: HttpRequest, number: int) -> HttpResponse:
    shown = get_object_or_404(MatrixVersion, number=number)
    before = MatrixVersion.objects.filter(number=number - 1).first()
    context = {
        "version": shown,
        "in_force": policy.in_force().version,
        "changes": matrix_diff.changes(before.matrix, shown.matrix) if before else [],
        "difference": matrix_diff.between(before.source if before else "", shown.source),
    }
    return render(request, "matrix/version.html", context)


@page(Right.READ_ALL)
def export(request: HttpRequest, number: int) -> HttpResponse:
    return download(get_object_or_404(MatrixVersion, number=number).source, f"matrix-{number}.yaml")
