"""Refuses calls of the API that go round the HTTPS proxy from another machine. Pages are redirected by Django."""

from collections.abc import Awaitable, Callable, Container
from typing import Any

from approvals.config.safety import is_loopback
from approvals.live import bodies
from approvals.live.bodies import Message, Receive, Send


class RefusePlainHttp:
    """It comes too late for this request's token, but no agent can go on working that way."""

    def __init__(self, inner: Callable[[Any, Any, Any], Awaitable[None]], url: str, proxies: Container[str]) -> None:
        self._inner, self._url, self._proxies = inner, url, proxies

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and scope["path"].startswith("/api/v1/") and self._is_in_the_clear(scope):
            detail = f"This request came unencrypted from another machine. Send it to {self._url}."
            await bodies.refuse(send, 403, "https_required", detail)
        else:
            await self._inner(scope, receive, send)

    def _is_in_the_clear(self, scope: Message) -> bool:
        # As Django reads it. Whoever lies here exposes only their own token.
        if dict(scope["headers"]).get(b"x-forwarded-proto", b"").partition(b",")[0].strip() == b"https":
            return False
        # In a container, a caller on the same machine has the address that a proxy there has.
        address = (scope.get("client") or ("",))[0]
        return not (is_loopback(address) or address in self._proxies)
