"""Reads a request's body before Django sees it, and sends the answer as fast as its caller reads.

So a slow or endless caller occupies no thread, and only its own share of memory and of downloads.
"""

import asyncio

from admission.base import limits
from approvals.live.bounds import Bounds
from approvals.live.connections import SCOPE_KEY as CONNECTION
from approvals.live.refusals import Message, Receive, Send, refuse
from approvals.live.shares import Caller, OverCapacity
from approvals.live.threads import Answer, Download, ThreadPool

NO_DOWNLOADS = "secondkey.no_downloads"
"""A key in the scope. It asks Django for the page that says why a download cannot start."""

# The connection buffers one slice at most, and each that is read counts as a sign of life.
_SLICE_BYTES = 64 * 1024
_OVER_SHARE_SECONDS = 2
# A login, a decision and the stop switch are smaller, so no shortage of memory refuses them.
_UNCOUNTED_BYTES = 16 * 1024


def size(scope: Message) -> int:
    """Returns the bytes that count against the sender's share: none for a small body, and the most if it is chunked."""
    headers = dict(scope["headers"])
    if b"transfer-encoding" in headers:
        return limits.BODY_BYTES
    declared = int(headers.get(b"content-length", b"0"))
    # One that is too large is never read.
    return declared if _UNCOUNTED_BYTES < declared <= limits.BODY_BYTES else 0


async def read(scope: Message, receive: Receive, send: Send) -> bytes | None:
    """Returns the whole body, or None if the caller has gone or has been refused."""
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


class TooManyDownloads(OverCapacity):
    """The one refusal that is answered with a page."""


class Sender:
    """Sends answers, and counts the large ones and the downloads against their caller."""

    def __init__(self, threads: ThreadPool, bounds: Bounds) -> None:
        self._threads, self._bounds = threads, bounds

    async def send(self, answer: Answer, caller: Caller, scope: Message, send: Send) -> None:
        """Raises `OverCapacity` only before anything is sent."""
        if isinstance(answer.body, Download):
            await self._send_download(answer.start, answer.body, caller, scope, send)
        elif len(answer.body) <= _SLICE_BYTES:
            with scope[CONNECTION].one_write(len(answer.body)):
                await send(answer.start)
                await send({"type": "http.response.body", "body": answer.body})
        else:
            await self._send_large(answer.start, answer.body, caller, scope, send)

    async def _send_large(self, start: Message, body: bytes, caller: Caller, scope: Message, send: Send) -> None:
        try:
            with self._bounds.answers.reserved(caller, len(body)):
                await _send_whole(start, body, send)
        except OverCapacity:
            if scope["method"] in ("GET", "HEAD"):
                raise
            # The change is made, so a refusal would be untrue. The caller gets its answer if it reads at once.
            cut_off = asyncio.get_running_loop().call_later(_OVER_SHARE_SECONDS, scope[CONNECTION].abort)
            await _send_whole(start, body, send)
            cut_off.cancel()

    async def _send_download(
        self, start: Message, download: Download, caller: Caller, scope: Message, send: Send
    ) -> None:
        try:
            with self._bounds.downloads.reserved(caller):
                await send(start)
                while (chunk := await self._next_chunk(download, scope)) is not None:
                    await _send_slices(chunk, send, more=True)
        except OverCapacity:
            raise TooManyDownloads from None
        finally:
            async with self._bounds.download_chunks.turn(download):
                await self._threads.run(download.close)
        await send({"type": "http.response.body"})

    async def _next_chunk(self, download: Download, scope: Message) -> bytes | None:
        async with self._bounds.download_chunks.turn(download):
            return None if scope[CONNECTION].is_closed else await self._threads.run(download.next_chunk)


async def _send_whole(start: Message, body: bytes, send: Send) -> None:
    await send(start)
    await _send_slices(body, send, more=False)


async def _send_slices(body: bytes, send: Send, *, more: bool) -> None:
    for at in range(0, len(body) or 1, _SLICE_BYTES):
        end = at + _SLICE_BYTES
        await send({"type": "http.response.body", "body": body[at:end], "more_body": more or end < len(body)})
