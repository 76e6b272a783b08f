"""Checks the name of a new person or agent."""

import re

from django.utils.translation import gettext as _

from admission.base.errors import invalid
from approvals.models.accounts import NAME_LENGTH

_PLAIN = re.compile(r"\w[\w.@+-]*")


def is_plain(name: str) -> bool:
    return len(name) <= NAME_LENGTH and bool(_PLAIN.fullmatch(name))


def check(field: str, name: str) -> str:
    """Names are matched by patterns and shown beside decisions, so they hold nothing that could hide or mislead."""
    if not is_plain(name):
        detail = _("Use up to %(most)s letters, digits and . @ + - _ and begin with a letter or digit.")
        raise invalid(field, detail=detail % {"most": NAME_LENGTH})
    return name
