"""Reads a request's body before Django sees it, so that a slow or endless sender holds no thread."""

import json
from collections.abc import Awaitable, Callable
from typing import Any

from admission import limits

Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]


async def refuse(send: Send, status: int, title: str, code: str, detail: str, *more: tuple[bytes, bytes]) -> None:
    """In the API's form, for what never reaches Django."""
    problem = {"type": "about:blank", "title": title, "status": status, "code": code, "detail": detail}
    body = json.dumps(problem).encode()
    headers = [(b"content-type", b"application/problem+json"), (b"content-length", b"%d" % len(body)), *more]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})


async def read(scope: Message, receive: Receive, send: Send) -> bytes | None:
    """None if the caller has gone, or has been refused."""
    declared = dict(scope["headers"]).get(b"content-length", b"0")
    too_large, more, body = int(declared) > limits.BODY_BYTES, True, bytearray()
    while more and not too_large:
        message = await receive()
        if message["type"] == "http.disconnect":
            return None
        body += message.get("body", b"")
        too_large, more = len(body) > limits.BODY_BYTES, message.get("more_body", False)
    if too_large:
        detail = f"The body is larger than the limit of 1 MiB ({limits.BODY_BYTES} bytes)."
        await refuse(send, 413, "Content Too Large", "body_too_large", detail)
        return None
    if len(body) != int(declared):
        # Django would take a chunked body for an empty one.
        others = [header for header in scope["headers"] if header[0] not in (b"content-length", b"transfer-encoding")]
        scope["headers"] = [*others, (b"content-length", b"%d" % len(body))]
    return bytes(body)


def replaying(body: bytes) -> Receive:
    async def receive() -> Message:
        return {"type": "http.request", "body": body, "more_body": False}

    return receive
