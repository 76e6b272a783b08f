"""A person's own notices, and their being away."""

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
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from admission.accounts.roles import Right
from admission.base.errors import Invalid
from approvals.accounts import people
from approvals.display.wording import notices as words
from approvals.models import ChannelKind, Receiver, User
from approvals.notify import receivers
from approvals.notify.channels import mail
from approvals.notify.recipients import of_notices
from approvals.web.access import needs
from approvals.web.accounts import remember_locale, signed_in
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


def server_set_up() -> dict[str, Any]:
    """For `parts/notices_lack.html`."""
    return {"has_mail": mail.is_set_up(), "has_links": bool(settings.PUBLIC_URL)}


class TopicsForm(Form):
    def __init__(self, data: Mapping[str, Any] | None, person: User) -> None:
        super().__init__(data)
        self.receivers = {f"topics_{each.pk}": each for each in of_notices().filter(person=person).order_by("id")}
        self.fields.update({name: topics_field(each) for name, each in self.receivers.items()})

    def save(self, person: User) -> None:
        # An address that was added after the page was drawn has no ticks in the answer.
        shown = self.data.get("shown", "").split()
        for name, receiver in self.receivers.items():
            if name in shown:
                receivers.choose_topics(person, receiver, self.cleaned_data[name])


@needs(Right.SIGN_IN)
@require_http_methods(["GET", "HEAD", "POST"])
@never_cache
def page(request: HttpRequest) -> HttpResponse:
    person, sent = signed_in(request), request.POST.get("do", "") if request.method == "POST" else None
    back_on = timezone.localdate(person.away_until) if person.is_away else None
    shown: dict[str, AwayForm | EmailForm | TopicsForm] = {
        "away": AwayForm(request.POST if sent == "away" else None, initial={"until": back_on}),
        "email": EmailForm(request.POST if sent == "email" else None, initial={"email": person.email}),
        "topics": TopicsForm(request.POST if sent == "topics" else None, person),
    }
    shown["away"].fields["until"].widget.attrs["min"] = (timezone.localdate() + timedelta(days=1)).isoformat()
    if sent is not None and _save(request, sent, shown):
        return redirect("notices")
    context = {"forms": shown} | server_set_up()
    return render(request, "account/notices.html", context, status=400 if sent else 200)


def _save(request: HttpRequest, sent: str, shown: Mapping[str, AwayForm | EmailForm | TopicsForm]) -> bool:
    person = signed_in(request)
    if sent == "back":
        if person.is_away:
            people.set_away(person, None)
    elif sent not in shown:
        raise BadRequest("No such change.")
    elif not shown[sent].is_valid():
        return False
    else:
        try:
            shown[sent].save(person)
        except Invalid as refusal:
            shown[sent].refuse(refusal)
            return False
    remember_locale(request, person)
    messages.success(request, _("Saved."))
    return True
