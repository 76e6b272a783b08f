"""The base class of the pages' forms, and a parser for a number in a query string."""

from django import forms
from django.http import QueryDict

from admission.base.errors import Invalid, Refusal
from approvals.display.wording.reasons import in_words, translated


class Form(forms.Form):
    def refuse(self, refusal: Refusal) -> None:
        """Adds each of a service's errors to the field that it is about, or else to the form as a whole."""
        if not isinstance(refusal, Invalid):
            self.add_error(None, in_words(refusal.reason))
            return
        for error in refusal.errors:
            name = str(error.path[0]) if error.path else None
            self.add_error(name if name in self.fields else None, translated(error.detail))


def whole_number(query: QueryDict, name: str) -> int:
    """Parses a parameter as a small whole number. A missing or malformed one gives 0."""
    text = query.get(name, "")
    return int(text) if text.isdecimal() and len(text) < 10 else 0
