"""The public keys that check receipts."""

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, JsonResponse
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_safe

from approvals.cards import receipts


@login_not_required
@require_safe
@cache_control(public=True, max_age=60)
def keys(request: HttpRequest) -> JsonResponse:
    return JsonResponse({"keys": receipts.published()})
