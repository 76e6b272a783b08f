"""The audit log's filters."""

import re
from collections.abc import Iterable

from django import forms
from django.utils.translation import gettext_lazy as _

from approvals.audit.search import Search
from approvals.core import card_ids
from approvals.display.wording import audit_log
from approvals.web.searching import AnyCase, Day, WordsAndDays, name_field

_ABOUT = [
    ("", _("All but sign-ins")),
    ("cards", _("Cards")),
    ("installation", _("The installation")),
    ("sign-ins", _("Sign-ins")),
    ("all", _("Everything")),
]


class LogForm(WordsAndDays):
    about = AnyCase(label=_("About"), required=False, choices=_ABOUT)
    type = name_field(_("Type"), "types")
    person = name_field(_("Person"), "people")
    agent = name_field(_("Agent"), "agents")
    card = forms.CharField(label=_("Card"), required=False, widget=forms.TextInput({"autocomplete": "off"}))
    since = Day(label=_("From"), required=False)
    until = Day(label=_("To"), required=False)

    def clean_type(self) -> str:
        return "_".join(self.cleaned_data["type"].lower().split())

    def clean_card(self) -> str:
        typed: str = self.cleaned_data["card"].lower()
        digits = card_ids.within(typed).replace("-", "")
        if typed and not re.fullmatch("[0-9a-f]{8,32}", digits):
            raise forms.ValidationError(_("Give a card's address, its id, or the first 8 characters of that."))
        return digits

    @property
    def search(self) -> Search:
        return Search(**self.cleaned_data)

    def suggestions(self) -> dict[str, Iterable[str]]:
        return super().suggestions() | {"types": audit_log.types()}
