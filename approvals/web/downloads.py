"""Tells a person why their download cannot start."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import render
from django.utils.cache import add_never_cache_headers

from approvals.live.answers import NO_DOWNLOADS
from approvals.live.threads import is_unbounded


class DownloadLimitMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        response = self.get_response(request)
        if not (request.META.get("asgi.scope", {}).get(NO_DOWNLOADS) and is_unbounded(response)):
            return response
        refusal = render(request, "too_many_downloads.html", status=429)
        refusal["Retry-After"] = "10"
        add_never_cache_headers(refusal)
        return refusal
