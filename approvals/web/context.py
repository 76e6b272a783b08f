"""What the frame around every page shows."""

from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest
from django.urls import reverse
from django.utils.translation import gettext as _

from approvals.display import times
from approvals.models import Pause


def chrome(request: HttpRequest) -> dict[str, Any]:
    """Nothing here is read until a template uses it, so error pages need no database."""
    return {"navigation": lambda: _navigation(request), "pauses": pauses(), "time_units": times.units}


def pauses() -> QuerySet[Pause]:
    return Pause.objects.select_related("agent").order_by("id")


def _navigation(request: HttpRequest) -> list[dict[str, object]]:
    here = request.resolver_match.url_name if request.resolver_match else None
    links = [("inbox", _("Inbox"), ("inbox", "card")), ("matrix", _("Matrix"), ("matrix",)), ("api_docs", _("API"), ())]
    return [{"url": reverse(name), "label": label, "current": here in pages} for name, label, pages in links]
