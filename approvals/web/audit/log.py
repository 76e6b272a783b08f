"""The whole log, and the signed copies of it. Nothing here writes, so a copy ends where the workers have linked to."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from admission.roles import Right
from approvals.audit import checkpoints, entries, exports, stored
from approvals.audit.chain import Broken
from approvals.display import log as words
from approvals.models import Event, Proposal
from approvals.selectors import log
from approvals.web.access import needs
from approvals.web.audit.search_form import LogForm
from approvals.web.forms import whole_number
from approvals.web.searching import download_headers

PAGE_SIZE = 100
_CHUNK = 2**18


@needs(Right.READ_ALL)
@require_safe
@never_cache
def page(request: HttpRequest) -> HttpResponse:
    form = LogForm(request.GET)
    if not form.is_valid():
        return _render(request, {"form": form}, status=400)
    found = log.page(form.search, whole_number(request.GET, "before"), PAGE_SIZE)
    proposals = Proposal.objects.in_bulk({entries.number_in(each, "proposal") for each in found.events})
    said = words.said(found.events, log.decisions_of(found.events))
    context: dict[str, Any] = {"form": form, "older": found.before}
    positions = log.positions_of(found.events)
    context["rows"] = [
        (each, positions.get(each.event.id), proposals.get(entries.number_in(each.event, "proposal"))) for each in said
    ]
    if found.before and len(said) < PAGE_SIZE:
        context["searched_to"] = Event.objects.filter(id__gte=found.before).order_by("id").first()
    return _render(request, context)


@needs(Right.READ_ALL)
@require_safe
@never_cache
def checkpoint(request: HttpRequest) -> HttpResponse:
    try:
        end = stored.checkpoint()
    except Broken:
        return _render(request, {"form": LogForm()}, status=409)
    headers = download_headers(f"secondkey-checkpoint-{end.position}.txt")
    return HttpResponse(checkpoints.sign(end) + "\n", "text/plain", headers=headers)


@needs(Right.READ_ALL)
@require_safe
@never_cache
def export(request: HttpRequest) -> HttpResponseBase:
    return StreamingHttpResponse(_chunks(), "application/jsonl", headers=download_headers("secondkey-audit.jsonl"))


def _chunks() -> Iterator[str]:
    lines, size = [], 0
    # The signed head names the fault, and verifying the file reports it.
    with suppress(Broken):
        for line in exports.lines():
            lines.append(line + "\n")
            size += len(line)
            if size > _CHUNK:
                yield "".join(lines)
                lines, size = [], 0
    yield "".join(lines)


def _render(request: HttpRequest, context: dict[str, Any], status: int = 200) -> HttpResponse:
    with suppress(Broken):
        context["end"] = stored.head()
    return render(request, "audit/log.html", context | {"key": checkpoints.own_key()}, status=status)
