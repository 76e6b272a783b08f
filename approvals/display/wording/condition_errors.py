"""Translates why a condition failed. A card stores the cause as English text."""

import re

from django.utils.translation import gettext as _

from admission.policy.conditions import values


def in_words(cause: str) -> str:
    types = {
        values.NUMBER: _("a number"),
        values.TEXT: _("text"),
        values.BOOLEAN: _("true or false"),
        values.NULL: "null",
        values.LIST: _("a list"),
        values.MAP: _("an object"),
    }
    if wrong := re.fullmatch("(.+) is ({0}), not ({0})".format("|".join(types)), cause):
        named = {"name": wrong[1], "found": types[wrong[2]], "wanted": types[wrong[3]]}
        return _("%(name)s is %(found)s, not %(wanted)s") % named
    if missing := re.fullmatch("(.+) is missing", cause):
        return _("%s is missing") % missing[1]
    return _reworded(cause)


def _reworded(cause: str) -> str:
    """Translates the CEL library's own messages, which are stored on cards that release 0.1.0 routed."""
    if missing := re.fullmatch(r'Key not found in map : (".*)', cause):
        return _("the card has no %s") % missing[1]
    words = {
        "No matching overloads|Applying SELECT|Index error: expected|.*[Ii]nvalid map key": _(
            "a value is of another type than it expects"
        ),
        "(it divides|divide|modulus) by zero": _("it divides by zero"),
        r"(\w+ )?overflow|\w+ out of \w+ range": _("a number is too large for it"),
        "Index error|Key not found": _("it asks for an item that is not there"),
        r"cannot convert|String to \w+ conversion failed": _("a value cannot be read as the type that it expects"),
        "invalid regular expression": _("its pattern is not valid"),
        "Iteration budget exceeded": _("it takes too many steps"),
    }
    return next((text for start, text in words.items() if re.match(start, cause)), cause)
