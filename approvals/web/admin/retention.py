"""The admin pages that set the retention period, and that erase one card at once."""

from uuid import UUID

from django import forms
from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from admission.admin.changes import SetRetention
from admission.admin.retention import FEWEST_DAYS, erases_more, parse_days
from admission.base.errors import Invalid, Refusal
from approvals.accounts.proposals import needs_second_admin
from approvals.cards import copies, erasure, queries, records
from approvals.display.wording.reasons import translated
from approvals.models import Card
from approvals.web.accounts import signed_in
from approvals.web.admin.base import admin_page, admins_only_page, change_form, with_forms
from approvals.web.forms import Form


class DaysField(forms.CharField):
    def clean(self, value: object) -> int:
        try:
            return parse_days(super().clean(value))
        except Invalid as refusal:
            raise forms.ValidationError(translated(refusal.errors[0].detail)) from None


class PreviewForm(Form):
    """Previews what a retention period would erase, and changes nothing."""

    days = DaysField(label=_("Days after a card's last event"), widget=forms.TextInput({"inputmode": "numeric"}))


SetForm = change_form(lambda _none, days: SetRetention(days=days), days=DaysField(widget=forms.HiddenInput))
OffForm = change_form(lambda _none: SetRetention(days=None))


class EraseForm(Form):
    reason = forms.CharField(
        label=_("Reason"),
        help_text=_("It stays in the audit log for good, and the agent can read it. Do not quote the secret."),
        widget=forms.Textarea({"rows": 2}),
    )
    understood = forms.BooleanField(label=_("I understand that this cannot be undone."))


@admin_page
def page(request: HttpRequest) -> HttpResponse:
    days = erasure.retention_days()
    age = PreviewForm(request.GET if "days" in request.GET else None, initial={"days": days})
    wanted = age.cleaned_data["days"] if age.is_valid() else None
    counted = wanted or days
    context = {
        "days": days,
        "age": age,
        "wanted": wanted,
        "erasable": erasure.old_enough(counted, timezone.now()).count() if counted else 0,
        "waits": needs_second_admin() and erases_more(wanted, days),
        "fewest": FEWEST_DAYS,
    }
    return with_forms(request, "admin/retention.html", {"age": SetForm, "off": OffForm}, context, days=wanted)


@admins_only_page
def erase(request: HttpRequest, card_id: UUID) -> HttpResponse:
    card = get_object_or_404(queries.with_content(), id=card_id)
    form = EraseForm(request.POST if request.method == "POST" else None)
    try:
        if form.is_valid():
            erasure.erase(card_id, signed_in(request), form.cleaned_data["reason"])
            messages.success(request, _("Erased. A secret that it held must still be rotated."))
            return redirect(card)
    except Refusal as refusal:
        form.refuse(refusal)
    same_action = erasure.with_same_action(card)
    others = copies.find(copies.search_terms(records.latest_documents(card)), card)
    context = {
        "card": card,
        "form": form,
        "same_action": same_action.count(),
        "latest_same_action": same_action.order_by("-created_at").only("id", "created_at")[: copies.CARDS_FOR_A_VALUE],
        "same_values": [
            (name, _cards_to_list(ids), len(ids) > copies.CARDS_FOR_A_VALUE) for name, ids in others.by_name.items()
        ],
        "is_complete": others.is_complete,
    }
    return render(request, "cards/erase.html", context, status=400 if form.errors else 200)


def _cards_to_list(card_ids: list[UUID]) -> QuerySet[Card]:
    cards = Card.objects.filter(id__in=card_ids[: copies.CARDS_FOR_A_VALUE]).select_related("agent")
    return cards.only("id", "created_at", "tool", "environment", "agent__name").order_by("-created_at")
