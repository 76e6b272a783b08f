"""Why a condition failed. Cards that release 0.1.0 routed hold the CEL library's message, which is reworded here."""

import re

from django.utils.translation import gettext as _


def in_words(cause: str) -> str:
    if missing := re.fullmatch(r'Key not found in map : (".*)', cause):
        return _("the card has no %s") % missing[1]
    words = {
        "No matching overloads|Applying SELECT|Index error: expected|.*[Ii]nvalid map key": _(
            "a value is of another type than it expects"
        ),
        "(divide|modulus) by zero": _("it divides by zero"),
        r"(\w+ )?overflow|\w+ out of \w+ range": _("a number is too large for it"),
        "Index error|Key not found": _("it asks for an item that is not there"),
        r"cannot convert|String to \w+ conversion failed": _("a value cannot be read as the type that it expects"),
        "invalid regular expression": _("its pattern is not valid"),
        "Iteration budget exceeded": _("it takes too many steps"),
    }
    return next((text for start, text in words.items() if re.match(start, cause)), cause)
