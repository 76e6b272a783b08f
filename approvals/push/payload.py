"""Turns a notice into what `static/js/service_worker.js` shows."""

import json

from django.conf import settings

from approvals.display.wording.notices import Notice

LARGEST = 3993
"""Encrypted, this is the 4,096 bytes that every push service must take."""
_LONGEST_TITLE = 500


def of(notice: Notice) -> bytes:
    """A tap opens the notice's page, or the inbox if it is about several."""
    # The last paragraph would say that there is no link, but the service worker knows its own site.
    paragraphs = notice.paragraphs if settings.PUBLIC_URL else notice.paragraphs[:-1]
    pages = {each.path for each in paragraphs} - {"", "/"}
    path = pages.pop() if len(pages) == 1 else "/"
    title, body = _cut(notice.subject, _LONGEST_TITLE), "\n".join(line for each in paragraphs for line in each.lines)
    while len(content := _encoded(title, body, path)) > LARGEST:
        body = _cut(body, min(len(body) * 9 // 10, LARGEST))
    return content


def _encoded(title: str, body: str, path: str) -> bytes:
    return json.dumps({"title": title, "body": body, "path": path}, ensure_ascii=False).encode()


def _cut(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"
