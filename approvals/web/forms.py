"""Reads what a browser sent: what every form has in common, and a number that has no form."""

from django import forms
from django.http import QueryDict

from admission.base.errors import Invalid, Refusal
from approvals.display.wording.reasons import in_words, translated


class Form(forms.Form):
    def refuse(self, refusal: Refusal) -> None:
        """Puts each of a service's complaints beside the field that it is about, or else above them all."""
        if not isinstance(refusal, Invalid):
            self.add_error(None, in_words(refusal.reason))
            return
        for error in refusal.errors:
            name = str(error.path[0]) if error.path else None
            self.add_error(name if name in self.fields else None, translated(error.detail))


def whole_number(query: QueryDict, name: str) -> int:
    """Zero for anything else."""
    text = query.get(name, "")
    return int(text) if text.isdecimal() and len(text) < 10 else 0
