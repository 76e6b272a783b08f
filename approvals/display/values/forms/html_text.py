"""Shows an HTML message as text. Nothing in it is run or loaded, and its styles can hide nothing.

A parser would silently drop what it takes for a comment or a broken tag. Here only well-formed tags of ordinary
formatting are taken out, and everything else stays in view as it was written.
"""

import re
from collections.abc import Iterable, Iterator
from html import escape, unescape
from itertools import groupby, islice

from django.utils.translation import gettext as _

from approvals.display.values import lines, masks, oversized

_BLOCKS = (
    "p", "div", "br", "hr", "h1", "h2", "h3", "h4", "h5", "h6", "ul", "ol", "li", "table", "tr", "blockquote", "pre",
    "center", "section", "header", "footer",
)  # fmt: skip
_OTHERS = (
    "html", "head", "body", "tbody", "thead", "tfoot", "td", "th", "span", "a", "img", "b", "i", "u", "em", "strong",
    "small", "font", "code",
)  # fmt: skip
_LAYOUT = (
    "class", "id", "style", "width", "height", "align", "valign", "border", "cellpadding", "cellspacing", "colspan",
    "rowspan", "target", "rel", "role", "lang", "color", "bgcolor", "face", "size",
)  # fmt: skip
_ATTRIBUTE = re.compile(r"""\s++([a-z][\w:-]*+)(?:\s*+=\s*+(?:"([^"<]*+)"|'([^'<]*+)'|([^\s"'<>]++)))?""", re.I | re.A)
_TAG = re.compile(
    rf"<(?P<closes>/?)(?P<name>{'|'.join(_BLOCKS + _OTHERS)})(?P<attributes>(?:{_ATTRIBUTE.pattern})*+)\s*+/?>",
    re.I | re.A,
)
_HIDES = re.compile(
    r"display\s*+:\s*+none|visibility\s*+:\s*+(?:hidden|collapse)|color\s*+:\s*+transparent|text-indent\s*+:\s*+-"
    r"|(?<![\w-])(?:opacity|font-size|max-height|max-width)\s*+:\s*+0(?![.\d]*[1-9])",
    re.IGNORECASE,
)
# A style can load an address, turn text around, or spell either with escapes.
_ACTS = re.compile(r"url|image|expression|direction|bidi|[\\@]", re.IGNORECASE)
_ENTITY = re.compile(r"&(?:#[0-9]{1,8}+(?![0-9])|#x[0-9a-f]{1,8}+(?![0-9a-f])|[a-z][a-z0-9]{1,31}+);?", re.I | re.A)
_BLANK = re.compile(r"[ \t\r\n]+")

Piece = tuple[str, str]
"""What Secondkey calls it, if it is not the message's own text, and the text."""


def is_html(text: str) -> bool:
    """A plain text such as "a<b and c>d" only looks like it has a tag, so attributes without values do not count."""
    return any(not tag["attributes"] or "=" in tag["attributes"] for tag in _TAG.finditer(text))


def preview(source: str, among: int = 1) -> str | None:
    """Returns the HTML of the message's text, or None if that is too large to lay out."""
    pieces = list(islice(_pieces(source), oversized.MOST_ELEMENTS + 1))
    if len(pieces) > oversized.MOST_ELEMENTS:
        return None
    runs = groupby(pieces, lambda piece: piece is None)
    paragraphs = [list(_joined(filter(None, run))) for is_break, run in runs if not is_break]
    if oversized.too_large(paragraphs, among):
        return None
    shown = ("".join(map(_html, paragraph)).strip(" ") for paragraph in paragraphs)
    return masks.repeated("".join(f'<p dir="auto">{html}</p>' for html in shown if html))


def _joined(pieces: Iterable[Piece]) -> Iterator[Piece]:
    """Joins the message's own texts, so that a tag cannot part a secret or a word of mixed alphabets."""
    for what, run in groupby(pieces, lambda piece: piece[0]):
        texts = [text for _what, text in run]
        yield from ((what, text) for text in (texts if what else ["".join(texts)]))


def _pieces(source: str) -> Iterator[Piece | None]:
    """Yields None where a paragraph ends."""
    position = 0
    links: list[Piece] = []
    for tag in _TAG.finditer(source):
        yield "", _decoded(source[position : tag.start()])
        position, name = tag.end(), tag["name"].lower()
        if name == "a":
            yield from links
            links = []
        if name in _BLOCKS:
            yield None
        elif name in ("td", "th"):
            yield "", " "
        for found in _ATTRIBUTE.finditer(tag["attributes"]):
            key, value = found[1].lower(), _decoded(found[2] or found[3] or found[4] or "")
            if (name, key) == ("a", "href"):
                links.append((_("links to"), value))
            elif (name, key) == ("img", "src"):
                yield _("image, not loaded"), value
            elif key == "hidden" or (key == "style" and _HIDES.search(value)):
                yield _("styled as hidden:"), ""
            elif key not in _LAYOUT or (key == "style" and _ACTS.search(value)):
                yield _("attribute"), f"{key}={value}"
    yield "", _decoded(source[position:])
    yield from links


def _decoded(text: str) -> str:
    return _ENTITY.sub(lambda entity: unescape(entity[0]) or entity[0], text)


def _html(piece: Piece) -> str:
    what, text = piece
    if not what:
        return lines.inline(_BLANK.sub(" ", text), natural=True)
    return f' <span class="unfolded">{escape(what)} <code>{lines.inline(text)}</code></span> '
