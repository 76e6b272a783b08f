"""A published change that a new matrix would undo, in words."""

from django.utils.translation import gettext as _

from admission.admin.reverts import Act, Revert
from admission.base.reasons import clipped


def in_words(change: Revert, author: str | None) -> str:
    """Plain text: pass it through `prose` to show it."""
    part = {
        "rules": _("the rule %(name)s"),
        "tests": _("the test %(name)s"),
        "defaults": _("the defaults"),
        "environments": _("the environment %(name)s"),
        "tools": _("the tool %(name)s"),
        "groups": _("the group %(name)s"),
        "comments": _("the comment %(name)s"),
    }[change.section] % {"name": clipped(change.name).removesuffix(".")}
    text = {
        Act.ADDED: _("Version %(number)s (%(author)s) added %(part)s."),
        Act.REMOVED: _("Version %(number)s (%(author)s) removed %(part)s."),
        Act.CHANGED: _("Version %(number)s (%(author)s) changed %(keys)s in %(part)s."),
    }[change.act]
    by = author or _("applied on the server")
    return text % {"number": change.version, "author": by, "part": part, "keys": ", ".join(change.keys)}
