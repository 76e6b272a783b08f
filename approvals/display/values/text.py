"""Makes untrusted text safe to show: escaped, with a visible marker wherever the eye would be deceived."""

import json
import re
import unicodedata
from collections.abc import Callable
from html import escape

import regex
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _, ngettext

from approvals.display.values import masks
from approvals.display.values.scan import Kind, scan

# More markers than this would stall a browser, and tell a reader nothing new.
MOST_MARKERS = 2_000
_BLANK_SIGNS = str.maketrans(" \t\r\n", "·→␍↵")
_REPEATED = regex.compile(r"(.{1,8}?)\1{3,}+")
_MOST_COMPRESSED = 4_000
_RIGHT_TO_LEFT = r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}\p{Bidi_Class=AN}]"
_RIGHT_TO_LEFT_PHRASE = regex.compile(
    rf"{_RIGHT_TO_LEFT}(?:[ \u060c\u200c\u200d\p{{M}}]{{0,4}}+{_RIGHT_TO_LEFT})*+\p{{M}}*+"
)
_LONGEST_NAME = 60
_TO_FULL_WIDTH = 0xFEE0
# Between two letters or digits these start no markup, command or link. A full stop there can make a host name.
_JOINS = re.compile(r"(?<=[^\W_])[-_/.](?=[^\W_])")
# Some services take a full-width at sign or full stop for the real one.
_SWAPS = {"@": "(at)", ".": "\N{ONE DOT LEADER}", "\N{IDEOGRAPHIC FULL STOP}": "\N{ONE DOT LEADER}"}


def prose(text: str) -> SafeString:
    """Renders words for people in their own writing direction, which cannot spill into the sentence around them."""
    return SafeString(f'<bdi class="prose">{_marked(text, escape)}</bdi>')


def exact(text: str) -> SafeString:
    """Renders text for a machine in the order in which the machine reads it, with tabs and line ends shown."""
    return SafeString(_marked(text, exact_plain))


def verbatim(text: str) -> SafeString:
    """Like `exact`, for long passages such as logs, where a sign at each line end would only be noise."""
    return SafeString(_marked(text, _in_reading_order))


def spelled_out(text: str) -> str:
    """Replaces hidden characters by their code points, for places without markup such as a page's title."""
    return "".join(f"[{_code_point(piece)}]" if kind is Kind.HIDDEN else piece for kind, piece in scan(text))


def _marked(text: str, plain: Callable[[str], str]) -> str:
    parts: list[str] = []
    position = markers = 0
    for kind, piece in scan(text):
        if markers == MOST_MARKERS:
            note = escape(_("Too much to mark. The rest is written with JSON escapes:"))
            return "".join([*parts, f'<mark class="blank-run">{note}</mark>', escape(json.dumps(text[position:]))])
        parts.append(plain(piece) if kind is Kind.PLAIN else marker(kind, piece))
        position += len(piece)
        markers += kind is not Kind.PLAIN
    return "".join(parts)


def marker(kind: Kind, piece: str) -> str:
    return _MARKERS[kind](piece)


def _in_reading_order(text: str) -> str:
    html = escape(text)
    # Left to itself, a right-to-left word drags the digits and punctuation beside it into its own order.
    return html if html.isascii() else _RIGHT_TO_LEFT_PHRASE.sub(r'<bdi dir="rtl">\g<0></bdi>', html)


def exact_plain(text: str) -> str:
    return with_blank_signs(_in_reading_order(text))


def with_blank_signs(html: str) -> str:
    html = html.replace("\t", '<i class="tab">\t</i>').replace("\r", '<i class="cr"></i>')
    return html.replace("\n", '<i class="lf"></i>\n')


def _code_point(run: str) -> str:
    return f"U+{ord(run[0]):04X}"


def _hidden(run: str) -> str:
    times = f" \N{MULTIPLICATION SIGN}{len(run)}" if len(run) > 1 else ""
    return f'<mark class="hidden-character" title="{unicodedata.name(run[0], "")}">{_code_point(run)}{times}</mark>'


def _lookalike(letter: str) -> str:
    name = unicodedata.name(letter, "")
    return f'<mark class="lookalike" title="{name}">{escape(letter)}<small>{_code_point(letter)}</small></mark>'


def _blank(run: str) -> str:
    breaks, spaces, tabs = run.count("\n"), run.count(" "), run.count("\t")
    counts = [
        (breaks, ngettext("%d line break", "%d line breaks", breaks)),
        (spaces, ngettext("%d space", "%d spaces", spaces)),
        (tabs, ngettext("%d tab", "%d tabs", tabs)),
    ]
    label = escape(", ".join(words % count for count, words in counts if count))
    order = f'<small class="blank-order">{_blank_order(run)}</small>' if len(set(run)) > 1 else ""
    return f'<mark class="blank-run">{label}</mark>{order}' + ("\n" if breaks else "")


def _blank_order(run: str) -> str:
    """Shows the order of a blank run's characters. Counts alone would make different mixtures look the same."""
    signs = run.translate(_BLANK_SIGNS)
    head, rest = signs[:_MOST_COMPRESSED], signs[_MOST_COMPRESSED:]
    return _REPEATED.sub(lambda same: f"({same[1]})\N{MULTIPLICATION SIGN}{len(same[0]) // len(same[1])}", head) + rest


_MARKERS = {Kind.HIDDEN: _hidden, Kind.LOOKALIKE: _lookalike, Kind.BLANK: _blank}


def inert(name: str, *, by_admin: bool = False) -> str:
    """Makes a name safe for mail and chat: one short line with no secret, markup, mention or link.

    No escaping works in every service, so whatever could act is swapped for a look-alike. A name that an admin chose
    keeps its full stops.
    """
    for start, end in reversed(masks.find(name)):
        name = name[:start] + masks.MASK + name[end:]
    name = spelled_out(" ".join(name.split()))
    joins = {each.start() for each in _JOINS.finditer(name) if by_admin or each[0] != "."}
    shown = "".join(sign if at in joins else _harmless(sign) for at, sign in enumerate(name[: _LONGEST_NAME + 1]))
    return shown if len(shown) <= _LONGEST_NAME else f"{shown[: _LONGEST_NAME - 1]}…"


def _harmless(sign: str) -> str:
    if swap := _SWAPS.get(unicodedata.normalize("NFKC", sign)):
        return swap
    if not sign.isprintable():
        return "\N{REPLACEMENT CHARACTER}"
    return chr(ord(sign) + _TO_FULL_WIDTH) if sign.isascii() and not sign.isalnum() and sign != " " else sign
