"""The admin page that lists deliveries to every kind of receiver, and sends failed ones again."""

from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.core.exceptions import BadRequest
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _, ngettext

from admission.base.errors import Conflict
from approvals.display.values.text import exact
from approvals.display.wording.notices import ADMIN_TOPICS, LAPSING_WARNING, TEAM_TOPICS, TOPICS
from approvals.display.wording.reasons import in_words
from approvals.models import Delivery, DeliveryStatus, Receiver
from approvals.notify import outbox, redelivery
from approvals.notify.channels.notices import LAPSING, TEST
from approvals.slack import posting
from approvals.web.accounts import signed_in
from approvals.web.admin.base import admins_only_page
from approvals.web.forms import whole_number

PAGE_SIZE = 50
_TOPIC_LABELS = {TEST: _("Test notice"), LAPSING: LAPSING_WARNING} | {
    str(topic): label
    for topic, label in (*TOPICS.items(), *ADMIN_TOPICS.items(), *posting.TOPICS.items(), *TEAM_TOPICS.items())
}
"""The labels of the topics of notices. A webhook's topics are shown by the names that its receiver sees."""


class _ReceiverField(forms.ModelChoiceField):  # type: ignore[type-arg]
    def label_from_instance(self, receiver: Any) -> str:
        return exact(f"{receiver.name} ({receiver.get_kind_display()})")


class FilterForm(forms.Form):
    receiver = _ReceiverField(
        Receiver.objects.order_by("name", "id"),
        label=_("Receiver"),
        required=False,
        empty_label=_("Any"),
        error_messages={"invalid_choice": _("There is no such receiver. It may have been removed.")},
    )
    status = forms.ChoiceField(label=_("Status"), required=False, choices=[("", _("Any")), *DeliveryStatus.choices])

    def filter(self, deliveries: QuerySet[Delivery]) -> QuerySet[Delivery]:
        if not self.is_valid():
            return deliveries.none()
        return deliveries.filter(**{name: value for name, value in self.cleaned_data.items() if value})


@admins_only_page
def page(request: HttpRequest) -> HttpResponse:
    form = FilterForm(request.GET)
    given_up = form.filter(outbox.given_up())
    if request.method == "POST":
        try:
            _handle_post(request, given_up)
        except Conflict as refusal:
            messages.warning(request, in_words(refusal.reason))
        return redirect(request.get_full_path())
    number = max(whole_number(request.GET, "page"), 1)
    deliveries = form.filter(Delivery.objects.select_related("receiver", "event")).order_by("-queued_at", "id")
    rows = list(deliveries[(number - 1) * PAGE_SIZE : number * PAGE_SIZE + 1])
    context = {
        "form": form,
        "rows": [(each, _TOPIC_LABELS.get(each.topic)) for each in rows[:PAGE_SIZE]],
        "newer": number - 1,
        "older": number + 1 if rows[PAGE_SIZE:] else None,
        "given_up": given_up.count(),
        "failing": outbox.failing().order_by("name", "id")[:PAGE_SIZE],
    }
    return render(request, "admin/deliveries.html", context)


def _handle_post(request: HttpRequest, given_up: QuerySet[Delivery]) -> None:
    admin = signed_in(request)
    match request.POST.get("do"):
        case "again":
            count = redelivery.send_one_again(admin, _delivery_id(request))
            words = ngettext("%d message waits to be sent.", "%d messages wait to be sent.", count)
        case "all_again":
            count = redelivery.send_again(admin, given_up)
            words = ngettext("%d message waits to be sent.", "%d messages wait to be sent.", count)
        case "dismiss":
            count = redelivery.dismiss(admin, given_up)
            words = ngettext("%d message is no longer needed.", "%d messages are no longer needed.", count)
        case _:
            raise BadRequest("No such change.")
    messages.success(request, words % count)


def _delivery_id(request: HttpRequest) -> UUID:
    try:
        return UUID(request.POST.get("delivery", ""))
    except ValueError:
        raise BadRequest("No such delivery.") from None
