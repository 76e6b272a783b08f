"""Writes an action as plain text, for a person who will run it by hand."""

import shlex

import simplejson

from admission.card.document import Action
from approvals.display.values import json_html

_RUNNABLE = ("command", "cmd", "script", "argv", "sql", "query")


def texts(action: Action) -> list[tuple[str, str]]:
    """Returns named texts to copy: the commands that are safe to show bare, and then the whole action."""
    commands = ((name, _command(action.args.get(name))) for name in _RUNNABLE)
    # In ASCII, so that a hidden character is an escape and cannot ride along unseen.
    whole = simplejson.dumps(dict(action), use_decimal=True, indent=2)
    return [*((name, text) for name, text in commands if text), ("JSON", whole)]


def _command(value: object) -> str:
    if isinstance(value, list) and all(isinstance(word, str) for word in value):
        value = shlex.join(value)
    # A page would change a carriage return, and drop a leading line break.
    if not isinstance(value, str) or "\r" in value or value.startswith("\n") or json_html.marker_kinds(value):
        return ""
    return value
