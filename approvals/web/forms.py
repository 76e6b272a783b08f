"""What every form has in common."""

from django import forms

from admission.errors import Invalid
from approvals.display.reasons import translated


class Form(forms.Form):
    def refuse(self, refusal: Invalid) -> None:
        """Puts each of a service's complaints beside the field that it is about."""
        for error in refusal.errors:
            name = str(error.path[0]) if error.path else None
            self.add_error(name if name in self.fields else None, translated(error.detail))
