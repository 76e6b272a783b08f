"""The template context of the frame around every page: navigation, banners and the stop switch."""

from datetime import datetime
from functools import cached_property
from hashlib import sha256
from typing import Any

from django.conf import settings
from django.http import HttpRequest
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _, pgettext

from admission.accounts.roles import Right
from approvals.accounts import proposals
from approvals.core import policy, trials
from approvals.display.wording import times
from approvals.models import Agent, Pause, User
from approvals.notify import outbox
from approvals.web.budgets import warnings

_AGENTS_IN_MENU = 30


def page_frame(request: HttpRequest) -> dict[str, Any]:
    """The context processor. No value is read until a template uses it, so error pages need no database."""
    return {
        "navigation": lambda: _navigation(request),
        "may": lambda: dict.fromkeys(_rights(request), True),
        "banners": Banners(request),
        "stoppable": stoppable,
        "time_units": times.units,
    }


def origin(request: HttpRequest) -> str:
    """Returns the server's public origin, for an address that will be used outside this page."""
    return settings.PUBLIC_URL or request.build_absolute_uri("/").removesuffix("/")


class Banners:
    """What the banners above a page show. Each part is read once, so the fingerprint is that of what is shown."""

    def __init__(self, request: HttpRequest) -> None:
        self._request = request
        self.pauses = Pause.objects.select_related("agent", "author").order_by("id")

    @cached_property
    def waiting_proposals(self) -> int:
        return proposals.waiting().count() if Right.ADMINISTER in _rights(self._request) else 0

    @cached_property
    def delivery_troubles(self) -> list[str]:
        return outbox.problems(timezone.now()) if Right.ADMINISTER in _rights(self._request) else []

    @cached_property
    def agents_on_trial(self) -> list[Agent]:
        return list(trials.running()) if Right.ADMINISTER in _rights(self._request) else []

    @cached_property
    def nearly_spent(self) -> dict[str, datetime]:
        return warnings.unseen(self._request) if Right.ADMINISTER in _rights(self._request) else {}

    @property
    def fingerprint(self) -> str:
        shown = [(each.id, each.created_at) for each in self.pauses], self.waiting_proposals, self.delivery_troubles
        on_trial = [(each.name, each.trial_until) for each in self.agents_on_trial]
        return sha256(repr((shown, on_trial, self.nearly_spent)).encode()).hexdigest()[:16]


def stoppable(most: int | None = _AGENTS_IN_MENU) -> dict[str, object]:
    """Lists the environments and agents that the stop switch offers."""
    names = Agent.objects.filter(retired_at=None).order_by("name").values_list("name", flat=True)
    agents, environments = list(names[: most and most + 1]), sorted(policy.in_force().matrix.environments)
    return {"environments": environments, "agents": agents[:most], "has_more": agents[:most] != agents}


def _rights(request: HttpRequest) -> frozenset[Right]:
    return request.user.rights if isinstance(request.user, User) else frozenset()


def _navigation(request: HttpRequest) -> list[dict[str, object]]:
    links = [
        ("inbox", _("Inbox"), ("", "cards", "standing"), Right.SIGN_IN),
        ("history", _("History"), ("history",), Right.SIGN_IN),
        ("matrix", _("Matrix"), ("matrix",), Right.SIGN_IN),
        ("budgets", _("Budgets"), ("budgets",), Right.READ_ALL),
        ("insights", _("Insights"), ("insights",), Right.READ_ALL),
        ("people", pgettext("navigation", "Admin"), ("admin",), Right.READ_ALL),
        ("api_docs", _("API"), (), Right.READ_ALL),
    ]
    section = request.path_info.removeprefix("/").partition("/")[0]
    return [
        {"url": reverse(name), "label": label, "current": section in sections}
        for name, label, sections, right in links
        if right in _rights(request) and (name != "budgets" or policy.in_force().matrix.budgets)
    ]
