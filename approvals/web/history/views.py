from contextlib import suppress
from typing import Any

from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.shortcuts import render
from django.utils.http import content_disposition_header
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from admission import patterns
from admission.roles import Right
from approvals.display import labels
from approvals.models import Agent, Card, User
from approvals.selectors import cards, history, policy, standing
from approvals.services import deadlines
from approvals.web.access import needs
from approvals.web.accounts import signed_in
from approvals.web.history import exports
from approvals.web.history.search_form import SearchForm

PAGE_SIZE = 50
_SUGGESTIONS = 200
_FORMATS = {"csv": (exports.as_csv, "text/csv; charset=utf-8"), "json": (exports.as_json, "application/json")}


@needs(Right.SIGN_IN)
@require_safe
@never_cache
def page(request: HttpRequest) -> HttpResponseBase:
    user, form = signed_in(request), SearchForm(request.GET)
    if not form.is_valid():
        return _render(request, {"form": form}, status=400)
    deadlines.catch_up(Card.objects.all())
    matching = history.found(user, form.search)
    if (kind := request.GET.get("export", "").lower()) in _FORMATS:
        write, content_type = _FORMATS[kind]
        headers = {"Content-Disposition": content_disposition_header(True, f"secondkey-history.{kind}") or ""}
        return StreamingHttpResponse(write(history.in_batches(matching)), content_type, headers=headers)

    with suppress(ValidationError, Card.DoesNotExist):
        matching = history.older_than(matching, cards.visible_to(user).get(id=request.GET.get("before", "")))
    found = list(matching[: PAGE_SIZE + 1])
    covers = standing.covering(found)
    rows = [(card, labels.standing(card.state), _deciders(card), covers.get(card)) for card in found[:PAGE_SIZE]]
    return _render(request, {"form": form, "rows": rows, "older": found[-2].id if found[PAGE_SIZE:] else None})


def _deciders(card: Card) -> list[str]:
    return list(dict.fromkeys(each.by.username for each in card.decisions.all()))


def _render(request: HttpRequest, context: dict[str, Any], status: int = 200) -> HttpResponse:
    matrix = policy.in_force().matrix
    suggestions = {
        "agents": Agent.objects.order_by("name").values_list("name", flat=True)[:_SUGGESTIONS],
        "people": User.objects.order_by("username").values_list("username", flat=True)[:_SUGGESTIONS],
        "tools": sorted(filter(patterns.is_plain, matrix.tools))[:_SUGGESTIONS],
        "environments": sorted(matrix.environments),
    }
    filtered = any(request.GET.get(name) for name in SearchForm.base_fields)
    more = {"suggestions": list(suggestions.items()), "filtered": filtered}
    return render(request, "history/history.html", context | more, status=status)
