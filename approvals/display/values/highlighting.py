"""Syntax highlighting with Pygments."""

import re
import time

from pygments import token
from pygments.lexers import get_lexer_by_name

from approvals.display.values.lines import Style

MOST_CHARACTERS = 20_000
# Some lexers are quadratic on text that is made to provoke them.
_MOST_SECONDS = 0.15
# The clock is read between tokens, and one token can cost a run's length times the text's. So the lexer gets a copy in
# which a full stop breaks each long run.
_LONG_RUN = re.compile(r"\w{65}|[^\S\n]{65}")
_CLASSES = (
    (token.Comment, "remark"),
    (token.Keyword, "keyword"),
    (token.Name.Builtin, "keyword"),
    (token.Name.Tag, "keyword"),
    (token.Name.Variable, "variable"),
    (token.String, "quoted"),
    (token.Number, "variable"),
)
_JOINS_COMMANDS = {";", "|", "&", "&&", "||"}


class Highlighter:
    """Highlights all the texts of one value within one budget. Once that is spent, the rest has no colour."""

    def __init__(self) -> None:
        self._characters = MOST_CHARACTERS
        self._seconds = _MOST_SECONDS

    def styles(self, text: str, language: str) -> list[Style]:
        if language in ("", "patch") or self._seconds <= 0:
            return []
        text = _LONG_RUN.sub(lambda run: run[0][:-1] + ".", text[: self._characters])
        self._characters -= len(text)
        lexer = get_lexer_by_name(language)
        deadline = time.thread_time() + self._seconds
        result: list[Style] = []
        for start, kind, piece in lexer.get_tokens_unprocessed(text):
            name = next((name for family, name in _CLASSES if family in kind.split()), "")
            if not name and piece in _JOINS_COMMANDS:
                name = "joint"
            if name and result and (result[-1].end, result[-1].name) == (start, name):
                result[-1] = result[-1]._replace(end=start + len(piece))
            elif name:
                result.append(Style(start, start + len(piece), name))
            if time.thread_time() > deadline:
                break
        self._seconds = deadline - time.thread_time()
        return result
