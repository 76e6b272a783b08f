"""Gives each request an id, and a line in the log once it has been answered."""

import logging
import re
import secrets
import time
from collections.abc import Awaitable, Callable, Container
from functools import cache
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponseBase

from approvals.config import logs
from approvals.live.refusals import Message, Receive, Send
from approvals.models import Agent, User

logger = logging.getLogger("approvals.access")

_HEADER = b"x-request-id"
_WELL_FORMED = re.compile(rb"[A-Za-z0-9._:=-]{8,128}")
_PROBES = ("/healthz", "/readyz", "/metrics")
_CALLER_LEFT = 499


class AccessLog:
    """Outermost, so that it sees the proxy's own address, and a parked request once however often it wakes."""

    def __init__(self, inner: Callable[[Any, Any, Any], Awaitable[None]], proxies: Container[str]) -> None:
        self._inner, self._proxies = inner, proxies

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._inner(scope, receive, send)
            return
        visit, started, status = logs.Visit(self._id_for(scope)), time.monotonic(), _CALLER_LEFT
        # Never reset: the request has a task of its own, in which uvicorn may yet log an exception.
        logs.visit.set(visit)

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message = message | {"headers": [*message["headers"], (_HEADER, visit.id.encode())]}
            await send(message)

        try:
            await self._inner(scope, receive, send_with_id)
        except BaseException:
            status = 500
            raise
        finally:
            fields = {
                "method": scope["method"],
                "route": visit.route,
                "status": status,
                "duration_ms": round((time.monotonic() - started) * 1000, 1),
                "who": visit.who,
            }
            is_routine = status < 400 and visit.route in (*_PROBES, settings.STATIC_URL)
            logger.log(logging.DEBUG if is_routine else logging.INFO, "request", extra={"fields": fields})

    def _id_for(self, scope: Message) -> str:
        given: list[bytes] = [value for name, value in scope["headers"] if name == _HEADER]
        is_from_proxy = scope.get("client") and scope["client"][0] in self._proxies
        if is_from_proxy and len(given) == 1 and _WELL_FORMED.fullmatch(given[0]):
            return given[0].decode()
        return secrets.token_hex(16)


class VisitMiddleware:
    """Tells the log what only Django knows of a request."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        if (visit := logs.visit.get()) is None:
            return self.get_response(request)
        if (path := request.path.removesuffix("/")) in _PROBES:
            visit.route = path
        elif path.startswith(settings.STATIC_URL):
            visit.route = settings.STATIC_URL
        response = self.get_response(request)
        visit.who = _who(request) or visit.who
        return response

    def process_view(self, request: HttpRequest, *_view: object) -> None:
        if (visit := logs.visit.get()) and request.resolver_match:
            visit.route = _readable(request.resolver_match.route)


@cache
def _readable(route: str) -> str:
    return "/" + re.sub(r"/\?\$|[\\^$]", "", re.sub(r"\(\?P(<\w+>)[^)]*\)", r"\1", route))


def _who(request: HttpRequest) -> str | None:
    """Only if it is known already. Touching Django's lazy user would ask the database, which may be lost."""
    for caller in map(vars(request).get, ("user", "_cached_user")):
        if type(caller) is Agent:
            return f"agent:{caller.name}"
        if type(caller) is User:
            return f"person:{caller.username}"
    return None
