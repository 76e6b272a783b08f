"""The page on which a person chooses their notices and says when they are away."""

from collections.abc import Mapping
from datetime import datetime, time, timedelta
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from admission.accounts.roles import Right
from admission.base.errors import Invalid
from approvals.accounts import people
from approvals.display.wording import notices as words
from approvals.models import ChannelKind, Receiver, User
from approvals.notify import receivers
from approvals.notify.channels import mail
from approvals.notify.outbox import notice_receivers
from approvals.web.access import form_page
from approvals.web.accounts import devices, remember_locale, signed_in
from approvals.web.forms import Form


class AwayForm(Form):
    until = forms.DateField(label=_("Back on"), widget=forms.DateInput({"type": "date"}, format="%Y-%m-%d"))

    def save(self, person: User) -> None:
        people.set_away(person, timezone.make_aware(datetime.combine(self.cleaned_data["until"], time.min)))


class EmailForm(Form):
    email = forms.EmailField(label=_("Address"), required=False, help_text=_("Leave it empty to get no mail."))

    def save(self, person: User) -> None:
        receivers.set_email(person, person, self.cleaned_data["email"])


def topics_field(receiver: Receiver) -> forms.MultipleChoiceField:
    offered = receivers.topics_for(receiver.person)
    return forms.MultipleChoiceField(
        label=_("Email") if receiver.person and receiver.kind == ChannelKind.EMAIL else receiver.name,
        choices=[(topic.value, label) for topic, label in words.TOPICS.items() if topic in offered],
        initial=receiver.topics,
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )


def notice_setup_context() -> dict[str, Any]:
    """Returns the context for `parts/notices_lack.html`, which says what the server lacks to send notices."""
    return {"has_mail": mail.is_set_up(), "has_links": bool(settings.PUBLIC_URL)}


class TopicsForm(Form):
    def __init__(self, data: Mapping[str, Any] | None, person: User) -> None:
        super().__init__(data)
        self.receivers = {f"topics_{each.pk}": each for each in notice_receivers().filter(person=person).order_by("id")}
        self.fields.update({name: topics_field(each) for name, each in self.receivers.items()})

    def save(self, person: User) -> None:
        # An address that was added after the page was rendered has no checkboxes in the submitted form.
        shown = self.data.get("shown", "").split()
        for name, receiver in self.receivers.items():
            if name in shown:
                receivers.choose_topics(person, receiver, self.cleaned_data[name])


@form_page(Right.SIGN_IN)
def page(request: HttpRequest) -> HttpResponse:
    person, action = signed_in(request), request.POST.get("do", "") if request.method == "POST" else None
    back_on = timezone.localdate(person.away_until) if person.is_away else None
    page_forms: dict[str, AwayForm | EmailForm | TopicsForm] = {
        "away": AwayForm(request.POST if action == "away" else None, initial={"until": back_on}),
        "email": EmailForm(request.POST if action == "email" else None, initial={"email": person.email}),
        "topics": TopicsForm(request.POST if action == "topics" else None, person),
    }
    page_forms["away"].fields["until"].widget.attrs["min"] = (timezone.localdate() + timedelta(days=1)).isoformat()
    if action is not None and _save(request, action, page_forms):
        return redirect("notices")
    context = {"forms": page_forms} | notice_setup_context() | devices.context(request)
    return render(request, "account/notices.html", context, status=400 if action else 200)


def _save(request: HttpRequest, action: str, page_forms: Mapping[str, AwayForm | EmailForm | TopicsForm]) -> bool:
    person = signed_in(request)
    if action == "back":
        if person.is_away:
            people.set_away(person, None)
    elif action not in page_forms:
        raise BadRequest("No such change.")
    elif not page_forms[action].is_valid():
        return False
    else:
        try:
            page_forms[action].save(person)
        except Invalid as refusal:
            page_forms[action].refuse(refusal)
            return False
    remember_locale(request, person)
    messages.success(request, _("Saved."))
    return True
