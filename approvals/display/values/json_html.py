"""Renders JSON values as HTML, each in the form that suits it. Nothing is cut, and no two values look alike."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from html import escape
from itertools import islice
from typing import Any

import simplejson
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _, ngettext

from admission.base import jsontext
from admission.card.document import Action
from approvals.display.values import diffs, lines, masks, oversized, shapes
from approvals.display.values.highlighting import Highlighter
from approvals.display.values.scan import Kind, scan
from approvals.display.values.text import MOST_MARKERS

_LONG_TEXT = 400
_MOST_WORDS_IN_A_ROW = 24
_MOST_MEMBERS_APART = 50
_LONGEST_WORD = 80
_LINES_ON_FIRST_SCREEN = 10
_CHARACTERS_IN_A_LINE = 60
_QUOTE = '<i class="quote">"</i>'
_RUNNABLE = ("command", "cmd", "script", "argv", "sql", "query")


def value_html(value: Any, name: str = "") -> SafeString:
    """Renders a value. `name` is its key, which guides the layout and the masks."""
    if not oversized.too_large(value):
        return SafeString(Layout().html(value, name))
    # A file's path must not be lost in its ten thousand lines.
    if isinstance(value, Mapping) and len(value) <= _MOST_MEMBERS_APART:
        large = {key: member for key, member in value.items() if oversized.too_large(member)}
        small = {key: member for key, member in value.items() if key not in large}
        if not oversized.too_large([small, *large]):
            rows = "".join(member_row(key, oversized.whole(member, len(large))) for key, member in large.items())
            return SafeString(Layout().members(small, rows))
    return SafeString(oversized.whole(value))


def passage(value: Any, among: int = 1) -> SafeString:
    """Renders evidence or a report, one of `among` on a page. Line ends get no signs, which in a log are noise."""
    if not oversized.too_large(value, among):
        html = Layout().html(value)
    elif isinstance(value, str) and all(kind is Kind.PLAIN for kind, _piece in scan(value)):
        html = oversized.bare(value, size_label(value, ""), among)
    else:
        html = oversized.whole(value, among)
    return SafeString(f'<div class="passage">{html}</div>')


def raw_json(value: Any) -> SafeString:
    """Renders JSON in plain ASCII, in which every character that could hide is an escape."""
    indent = None if oversized.too_large(value) else 2
    return SafeString(escape(oversized.ascii_json(value, indent), quote=False))


def copyable_texts(action: Action) -> list[tuple[str, str]]:
    """Returns named texts for a person who will run it by hand: the commands safe to show bare, then all of it."""
    commands = ((name, _bare_command(action.args.get(name))) for name in _RUNNABLE)
    # In ASCII, so that a hidden character is an escape and cannot ride along unseen.
    whole = simplejson.dumps(dict(action), use_decimal=True, indent=2)
    return [*((name, text) for name, text in commands if text), ("JSON", whole)]


def _bare_command(value: object) -> str:
    if isinstance(value, list) and all(isinstance(word, str) for word in value):
        value = shlex.join(value)
    # A page would change a carriage return, and drop a leading line break.
    if not isinstance(value, str) or "\r" in value or value.startswith("\n") or marker_kinds(value):
        return ""
    return value


def line_count(value: Any) -> int:
    """Counts the lines that a fold hides: of a text, or of anything else as JSON."""
    if isinstance(value, str):
        return value.rstrip("\n").count("\n") + 1
    return sum(_json_lines(item) for item in oversized.walk(value))


def is_long(value: Any) -> bool:
    """Whether the value may push what follows it off the first screen."""
    return _height(value) > _LINES_ON_FIRST_SCREEN


def mask_count(html: str) -> int:
    # Escaped text cannot hold a tag, so only real masks are counted.
    return html.count(masks.OPENING)


def marker_kinds(value: Any) -> set[Kind]:
    """Returns the kinds of marker that showing this value needs, in its keys or anywhere else."""
    # One pass. A full stop joins nothing: neither words, nor blank runs, nor emoji.
    text = ".".join(leaf for leaf in oversized.walk(value) if isinstance(leaf, str))
    kinds: set[Kind] = set()
    odd = 0
    for kind, _piece in scan(text):
        kinds.add(kind)
        odd += kind in (Kind.HIDDEN, Kind.LOOKALIKE)
        if odd > MOST_MARKERS:
            break
    return kinds - {Kind.PLAIN}


def _json_lines(item: Any) -> int:
    # A key is walked too, but shares its value's line.
    if isinstance(item, Mapping) and item:
        return 2 - len(item)
    return 2 if isinstance(item, list | tuple) and item else 1


def _height(value: Any) -> float:
    """Estimates the value's height in lines, and stops counting once it is clearly large."""
    return sum(
        0.5 + (item.count("\n") + len(item) // _CHARACTERS_IN_A_LINE if isinstance(item, str) else 0)
        for item in islice(oversized.walk(value), 100)
    )


class Layout:
    """Lays out values that are not too large. They share one budget for highlighting."""

    def __init__(self) -> None:
        self._highlighter = Highlighter()

    def html(self, value: Any, key: str = "") -> str:
        if isinstance(value, str):
            return self.text(value, key, shapes.language(value, key))
        if isinstance(value, Mapping) and value:
            return self.members(value)
        if isinstance(value, list | tuple) and value:
            return self._list(value, key)
        literal = escape(jsontext.dumps(value))
        if isinstance(value, int) and masks.is_password(key) and not isinstance(value, bool):
            literal = masks.masked(literal, len(literal))
        return f'<code class="literal">{literal}</code>'

    def text(self, text: str, key: str, language: str, label: str = "", *, as_lines: bool = False) -> str:
        styles = self._highlighter.styles(text, language)
        label = label or {"shell": _("Shell"), "sql": _("SQL"), "patch": _("Patch")}.get(language, "")
        natural = not language and shapes.is_prose(key)
        if "\n" not in text and len(text) <= _LONG_TEXT and not as_lines:
            html = lines.inline(text, styles, name=key, natural=natural)
            html = f"<bdi>{html}</bdi>" if natural else html
            return f'<code class="string {language}">{_QUOTE}{html}{_QUOTE}</code>'
        if natural:
            return message_html(text, label)
        shown = lines.styled(text, styles, name=key)
        tones = _patch_tones(text) if language == "patch" else {}
        rows = "".join(lines.row(line.html, line.number, tone=tones.get(line.number, "")) for line in shown)
        size = size_label(text, label)
        if tones:
            counts = list(tones.values())
            size += " \N{MIDDLE DOT} " + diffs.count_label(counts.count("removed"), counts.count("added"))
        return f'<p class="size">{size}</p><div class="lines {language}">{rows}</div>'

    def members(self, members: Mapping[str, Any], last_rows: str = "") -> str:
        edit, body = shapes.edit_keys(members), shapes.message_body(members)
        # Short members first: `force: true` must not lie below 300 lines. The order of keys means nothing in JSON.
        keys = sorted(
            (key for key in members if key not in (edit or ())),
            key=lambda key: (shapes.header_rank(key) if body else 0, key == body, _height(members[key]) > 4),
        )
        rows = [member_row(key, html) for key, html in zip(keys, self.each_member(members, keys), strict=True)]
        if edit:
            old, new = edit
            rows.append(edit_row(key_html(old), key_html(new), members[old], members[new]))
        return f'<dl class="object{" message" if body else ""}">{"".join(rows)}{last_rows}</dl>'

    def each_member(self, members: Mapping[str, Any], keys: Sequence[str]) -> Iterator[str]:
        """Renders these members' values, each as what the others show it to be."""
        file, body = shapes.file_content(members), shapes.message_body(members)
        for key in keys:
            value = members[key]
            if key == body and value:
                yield message_html(value, _("Message"))
            elif file and key == file[0]:
                yield self.text(value, key, file[1] or shapes.language(value), _("File content"))
            else:
                yield self.html(value, key)

    def _list(self, items: Sequence[Any], key: str) -> str:
        size = ngettext("list of %d", "list of %d", len(items)) % len(items)
        layout = "items"
        if all(map(_is_word, items)):
            layout = "words" if len(items) <= _MOST_WORDS_IN_A_ROW else "items columns"
        if shapes.is_argv(items, key):
            size = ngettext("Command of %d word", "Command of %d words", len(items)) % len(items)
            layout += " argv"
            shown = [self._argument(items, index) for index in range(len(items))]
        else:
            shown = [self.html(item, key) for item in items]
        rows = "".join(f"<li>{html}</li>" for html in shown)
        return f'<p class="size">{escape(size)}</p><ol class="{layout}">{rows}</ol>'

    def _argument(self, argv: Sequence[str], index: int) -> str:
        option = argv[index - 1] if index and argv[index - 1].startswith("--") else ""
        language = "shell" if shapes.is_inline_script(argv, index) else shapes.language(argv[index])
        return self.text(argv[index], option, language)


def message_html(text: str, label: str) -> str:
    rows = "".join(f'<p dir="auto">{line.html}</p>' for line in lines.styled(text, natural=True))
    return f'<p class="size">{size_label(text, label)}</p><div class="letter">{rows}</div>'


def size_label(text: str, label: str) -> str:
    count = text.removesuffix("\n").count("\n") + 1
    size = ngettext("%d line", "%d lines", count) % count
    size += ", " + ngettext("%d character", "%d characters", len(text)) % len(text)
    return (f"<b>{escape(label)}</b> \N{MIDDLE DOT} " if label else "") + escape(size)


def _patch_tones(patch: str) -> dict[int, str]:
    rows = patch.split("\n")
    tones = {}
    for index, line in enumerate(rows):
        names_file = line.startswith("--- ") and "".join(rows[index + 1 : index + 2]).startswith("+++ ")
        names_file |= index > 0 and line.startswith("+++ ") and rows[index - 1].startswith("--- ")
        if names_file or line.startswith(("@@", "diff ", "*** ")):
            tones[index + 1] = "heading"
        elif line.startswith(("+", "-")):
            tones[index + 1] = "added" if line[0] == "+" else "removed"
    return tones


def member_row(key: str, html: str) -> str:
    return f"<div><dt>{key_html(key)}</dt><dd>{html}</dd></div>"


def edit_row(old_name: str, new_name: str, old: str, new: str) -> str:
    """Shows a text and its replacement as a diff. Their names are HTML."""
    return (
        f'<div class="edit"><dt>{diffs.REMOVED} {old_name} {diffs.ADDED} {new_name}</dt>'
        f"<dd>{diffs.text_diff(old, new)}</dd></div>"
    )


def key_html(key: str) -> str:
    # Quotes show where a key ends, if it is empty or holds blank space.
    quote = "" if key.split() == [key] else _QUOTE
    return f"<code>{quote}{lines.inline(key)}{quote}</code>"


def _is_word(item: Any) -> bool:
    if isinstance(item, str):
        return len(item) <= _LONGEST_WORD and "\n" not in item
    return not isinstance(item, Mapping | list | tuple)
