"""Finds the forms in the templates, so that a test can tell which of them it has never seen on a page."""

import re
from dataclasses import dataclass
from html import unescape

from django.template.base import Lexer, TokenType

from tests.support.paths import ROOT

TEMPLATES = ROOT / "templates"
_FORM = re.compile(r"<form\b.*?</form>", re.DOTALL)
_INCLUDED = re.compile(r'include "admin/form\.html" with do="(\w+)".*?button=_\("([^"]+)"\)')
_BLOCKS = ("if", "for", "blocktranslate", "comment")


@dataclass(frozen=True)
class Source:
    """One form in a template."""

    place: str
    pieces: tuple[str, ...]
    """The texts that every rendering of the form contains, in this order."""

    def rendered(self, html):
        rest = html
        for piece in self.pieces:
            _before, match, rest = rest.partition(piece)
            if not match:
                return False
        return True


def forms_in(html):
    return [unescape(each) for each in _FORM.findall(html)]


def sources(directory=TEMPLATES):
    """Yields the forms that post. Any other form only asks for a page."""
    for path in sorted(directory.rglob("*.html")):
        text, name = path.read_text(), path.relative_to(directory)
        for match in _FORM.finditer(text):
            if "csrf_token" in match[0] or "{% partial " in match[0].partition(">")[0]:
                yield Source(f"{name}:{text.count(chr(10), 0, match.start()) + 1}", tuple(_constant(match[0])))
        for do, button in dict(_INCLUDED.findall(text)).items():
            yield Source(f"{name}: {button}", (f'name="do" value="{do}"', button))


def _constant(template):
    depth = 0
    for token in Lexer(template).tokenize():
        if token.token_type is TokenType.TEXT and not depth:
            yield unescape(token.contents)
        elif token.token_type is TokenType.BLOCK:
            tag, _space, rest = token.contents.partition(" ")
            depth += (tag in _BLOCKS) - (tag.startswith("end") and tag[3:] in _BLOCKS)
            if tag == "translate" and not depth and re.fullmatch(r'"[^"]+"', rest):
                yield rest.strip('"')
