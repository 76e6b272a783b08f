"""Reads a request's body before Django sees it, so that a slow or endless sender holds no thread."""

from collections.abc import Awaitable, Callable
from typing import Any

from admission.base import limits
from approvals.live.connections import problem

Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]

# A sign-in, a decision and the stop switch are smaller, so no shortage of memory refuses them.
_UNCOUNTED_BYTES = 16 * 1024


async def refuse(send: Send, status: int, code: str, detail: str, *, closing: bool = False) -> None:
    body = problem(status, code, detail)
    headers = [(b"content-type", b"application/problem+json"), (b"content-length", b"%d" % len(body))]
    if status in (429, 503):
        headers.append((b"retry-after", b"2"))
    if closing:
        headers.append((b"connection", b"close"))
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})


def size(scope: Message) -> int:
    """What the body counts against its sender's share: nothing if it is small, and the most if it comes in chunks."""
    headers = dict(scope["headers"])
    if b"transfer-encoding" in headers:
        return limits.BODY_BYTES
    declared = int(headers.get(b"content-length", b"0"))
    # One that is too large is never read.
    return declared if _UNCOUNTED_BYTES < declared <= limits.BODY_BYTES else 0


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
        await refuse(send, 413, "body_too_large", detail)
        return None
    if len(body) != int(declared):
        # Django would take a chunked body for an empty one.
        others = [header for header in scope["headers"] if header[0] not in (b"content-length", b"transfer-encoding")]
        scope["headers"] = [*others, (b"content-length", b"%d" % len(body))]
    return bytes(body)
