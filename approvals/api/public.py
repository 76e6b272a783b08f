"""What anyone may read: the keys that check receipts, the OpenAPI document, and a self-contained page for it."""

from functools import cache

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_safe

from admission.base import jsontext
from approvals.cards import receipts


@login_not_required
@require_safe
@cache_control(public=True, max_age=60)
def jwks(request: HttpRequest) -> JsonResponse:
    return JsonResponse({"keys": receipts.published()})


@login_not_required
@require_safe
def openapi_document(request: HttpRequest) -> HttpResponse:
    return HttpResponse(_document(), content_type="application/json")


@login_not_required
@require_safe
def docs_page(request: HttpRequest) -> HttpResponse:
    return render(request, "api/docs.html")


@cache
def _document() -> str:
    # It is imported late, because no other request needs it.
    from drf_spectacular.generators import SchemaGenerator

    return jsontext.dumps(SchemaGenerator().get_schema(public=True))  # type: ignore[no-untyped-call]
