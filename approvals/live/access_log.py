"""Gives each request an id, and a line in the log once it has been answered."""

import logging
import random
import re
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
_ROUTINE = (*_PROBES, settings.STATIC_URL)
_CALLER_LEFT = 499


class AccessLog:
    """The outermost ASGI middleware, so it sees a proxy's own address, and a parked request only once."""

    def __init__(self, inner: Callable[[Any, Any, Any], Awaitable[None]], proxies: Container[str]) -> None:
        self._inner, self._proxies = inner, proxies

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._inner(scope, receive, send)
            return
        context, started, status = logs.RequestContext(self._request_id(scope)), time.monotonic(), _CALLER_LEFT
        # It is never reset: the request has a task of its own, in which uvicorn may yet log an exception.
        logs.current_request.set(context)

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message = message | {"headers": [*message["headers"], (_HEADER, context.id.encode())]}
            await send(message)

        try:
            await self._inner(scope, receive, send_with_id)
        except BaseException:
            status = 500
            raise
        finally:
            is_routine = status < 400 and context.route in _ROUTINE
            if logger.isEnabledFor(level := logging.DEBUG if is_routine else logging.INFO):
                fields = {"method": scope["method"], "route": context.route, "status": status}
                fields |= {"duration_ms": round((time.monotonic() - started) * 1000, 1), "who": context.who}
                logger.log(level, "request", extra={"fields": fields})

    def _request_id(self, scope: Message) -> str:
        given: list[bytes] = [value for name, value in scope["headers"] if name == _HEADER]
        is_from_proxy = len(given) == 1 and scope.get("client") and scope["client"][0] in self._proxies
        if is_from_proxy and _WELL_FORMED.fullmatch(given[0]):
            return given[0].decode()
        # An id is no secret. `secrets` would make a system call, and then wait for its turn behind the busy threads.
        return random.randbytes(16).hex()


class RequestContextMiddleware:
    """Adds what only Django knows of a request, its route and its caller, to the log's context."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        if (context := logs.current_request.get()) is None:
            return self.get_response(request)
        if (path := request.path.removesuffix("/")) in _PROBES:
            context.route = path
        elif path.startswith(settings.STATIC_URL):
            context.route = settings.STATIC_URL
        response = self.get_response(request)
        context.who = _caller_name(request) or context.who
        return response

    def process_view(self, request: HttpRequest, *_view: object) -> None:
        if request.resolver_match:
            note_route(request.resolver_match.route)


def note_route(route: str) -> None:
    if context := logs.current_request.get():
        context.route = _readable(route)


@cache
def _readable(route: str) -> str:
    """Turns a regular expression into a path with placeholders, such as `/api/v1/cards/<id>`."""
    return "/" + re.sub(r"/\?\$|[\\^$]", "", re.sub(r"\(\?P(<\w+>)[^)]*\)", r"\1", route))


def _caller_name(request: HttpRequest) -> str | None:
    """Names the caller only if it is known already. Django's lazy user would ask the database, which may be lost."""
    for caller in map(vars(request).get, ("user", "_cached_user")):
        if type(caller) is Agent:
            return f"agent:{caller.name}"
        if type(caller) is User:
            return f"person:{caller.username}"
    return None
