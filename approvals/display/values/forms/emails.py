"""Shows a mail: who gets it, and its body as inert text."""

from collections.abc import Iterator, Mapping, Sequence
from email.parser import HeaderParser
from email.utils import getaddresses
from html import escape
from typing import Any

from django.utils.translation import gettext as _, ngettext, pgettext

from approvals.display.values import json_html, shapes
from approvals.display.values.forms import html_text, marks

_NAMES_BY_PART = {
    "from": "from sender fromemail fromaddress",
    "reply_to": "replyto",
    "to": "to recipient recipients toemail toemails toaddress toaddresses torecipients",
    "cc": "cc ccemails ccaddresses ccrecipients",
    "bcc": "bcc bccemails bccaddresses bccrecipients",
    "subject": "subject",
    "body": "body text message content html textbody bodytext htmlbody bodyhtml",
}
_PARTS = {name: part for part, names in _NAMES_BY_PART.items() for name in names.split()}
_RECIPIENTS = ("to", "cc", "bcc")
_MOST_COUNTED = 50_000


def part_of(key: str) -> str | None:
    """Says which part of a mail a key names, if any."""
    return _PARTS.get(shapes.normalized(key))


def rank(key: str, default: str = "subject") -> int:
    """Orders a mail's keys. Others, such as attachments, go above the body, which could push them out of sight."""
    return 2 * list(_NAMES_BY_PART).index(part_of(key) or default) + (part_of(key) is None)


def label(key: str) -> str | None:
    return {
        "from": pgettext("mail", "From"),
        "reply_to": pgettext("mail", "Reply to"),
        "to": pgettext("mail", "To"),
        "cc": pgettext("mail", "Cc"),
        "bcc": pgettext("mail", "Bcc"),
        "subject": pgettext("mail", "Subject"),
        "body": pgettext("mail", "Body"),
    }.get(part_of(key) or "")


def is_address(value: Any) -> bool:
    """Whether it is only addresses, which an admin may well call an email."""
    words = value[: _MOST_COUNTED + 1] if isinstance(value, str | list) else None
    words = words.replace(",", " ").split() if isinstance(words, str) else words
    return bool(words and all(isinstance(word, str) and "@" in word for word in words))


def recipients_hint(members: Mapping[str, Any], others: Sequence[Any] = ()) -> str:
    """Counts the recipients and names their domains, since a display name can pass for an address.

    `others` are recipients under keys that do not say so.
    """
    lists = [(part, value) for key, value in members.items() if (part := part_of(key)) in _RECIPIENTS]
    texts = [(part, text) for part, value in [*lists, ("to", others)] for text in _texts(value)]
    if not texts:
        return ""
    found = _addresses(texts) if sum(len(text or "") + 1 for _part, text in texts) <= _MOST_COUNTED else None
    if found is None:
        return marks.hint([marks.tag(_("The recipients could not be counted. Read each one."))])
    count = ngettext("%d recipient", "%d recipients", len(found)) % len(found)
    domains = dict.fromkeys(address.rpartition("@")[2] for _part, address in found if "@" in address)
    blind = sum(part == "bcc" for part, _address in found)
    return marks.hint(
        [
            f"<b>{escape(count)}</b>",
            f"\N{MIDDLE DOT} {marks.names([f'@{each}' for each in domains])}" if domains else "",
            marks.tag(ngettext("%d in Bcc", "%d in Bcc", blind) % blind) if blind else "",
        ]
    )


def headers_hint(text: str) -> str:
    """Counts the recipients of a text that is a whole mail, with its headers."""
    headers = HeaderParser().parsestr(text[: 2 * _MOST_COUNTED])
    return recipients_hint(
        {part: [" ".join(each.split()) for each in headers.get_all(part, [])] for part in _RECIPIENTS}
    )


def body_html(text: str, among: int = 1) -> str:
    source = json_html.message_html(text, "")
    preview = html_text.preview(text, among) if html_text.is_html(text) else None
    if preview is None:
        return source
    caption = escape(_("HTML as text, hidden parts included"))
    summary = ngettext("Its source, %d character", "Its source, %d characters", len(text)) % len(text)
    return (
        f'<p class="size">{caption}</p><div class="letter preview">{preview}</div>'
        f'<details class="markup"><summary>{escape(summary)}</summary>{source}</details>'
    )


def _texts(value: Any) -> Iterator[str | None]:
    """Yields each text that holds addresses, and None for whatever else could be a recipient."""
    if isinstance(value, Mapping):
        value = [each for key, each in value.items() if shapes.normalized(key) not in ("name", "displayname", "type")]
    if isinstance(value, list | tuple):
        for item in value:
            yield from _texts(item)
    elif value not in (None, ""):
        yield value if isinstance(value, str) else None


def _addresses(texts: list[tuple[str, str | None]]) -> list[tuple[str, str]] | None:
    found = []
    for part, text in texts:
        # A line break could begin another header.
        if text is None or "\n" in text.strip() or "\r" in text.strip():
            return None
        try:
            pairs = getaddresses([text.replace(";", ",").strip(", \r\n")])
        except RecursionError:
            return None
        is_all_read = sum(name.count("@") + address.count("@") for name, address in pairs) == text.count("@")
        if not is_all_read or not all(address for _name, address in pairs):
            return None
        found += [(part, address) for _name, address in pairs]
    return found
