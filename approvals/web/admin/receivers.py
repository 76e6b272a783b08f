"""The admin pages for the addresses that get notices."""

import re
from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import BadRequest, PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _

from admission.base.errors import Forbidden, Invalid
from approvals.accounts.groups import current_groups
from approvals.display.values.text import spelled_out
from approvals.display.wording import notices as words
from approvals.display.wording.reasons import translated
from approvals.models import Group, Receiver, User
from approvals.notify import receivers
from approvals.notify.channels.notices import TEST
from approvals.notify.outbox import notice_receivers
from approvals.slack import client as slack
from approvals.web.accounts import signed_in
from approvals.web.accounts.notices import notice_setup_context, topics_field
from approvals.web.admin.base import admin_page
from approvals.web.forms import Form


class _SecretInput(forms.TextInput):
    """An input that never renders its value. It is no password field, which browsers offer to fill and to store."""

    def format_value(self, value: Any) -> None:
        return None


class AddForm(Form):
    owner = forms.ChoiceField(label=_("For"))
    address = forms.CharField(
        label=_("Address"),
        max_length=2000,
        widget=_SecretInput({"autocomplete": "off", "autocapitalize": "none", "spellcheck": "false"}),
        help_text=_("An Apprise address, such as slack://…, tgram://… or ntfys://…, or an email address."),
    )
    label = forms.CharField(label=_("A name to know it by"), max_length=40, required=False)

    def __init__(self, data: Any) -> None:
        super().__init__(data)
        groups = {f"group {each.pk}": each for each in current_groups()}
        people = {f"person {each.pk}": each for each in User.objects.filter(is_active=True).order_by("username")}
        self.owners: dict[str, Group | User] = {**groups, **people}
        self.fields["owner"].choices = [  # type: ignore[attr-defined]
            ("", _("Choose")),
            (_("Groups"), [(key, spelled_out(each.name)) for key, each in groups.items()]),
            (_("People"), [(key, each.username) for key, each in people.items()]),
        ]

    def clean_address(self) -> str:
        typed = str(self.cleaned_data["address"]).strip("\ufeff\"'<> ")
        if "://" in typed:
            return typed
        if typed.count("@") > 1:
            raise forms.ValidationError(_("Give one address at a time."))
        # A mail program copies an address with its name, and a browser with its scheme.
        return re.sub(r"(?i)^mailto:", "", typed.rpartition("<")[2]).strip()


@admin_page
def listing(request: HttpRequest) -> HttpResponse:
    form = AddForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        typed = form.cleaned_data
        owner = form.owners[typed["owner"]]
        former_email = owner.email if isinstance(owner, User) else ""
        try:
            receivers.add(signed_in(request), owner, typed["address"], typed["label"])
        except Invalid as refusal:
            form.refuse(refusal)
        except Forbidden:
            raise PermissionDenied from None
        else:
            if isinstance(owner, User) and former_email not in ("", owner.email):
                messages.warning(request, _("A person has one email address, so this replaces %s.") % former_email)
            else:
                messages.success(request, _("Saved. Open it to send a test."))
            return redirect("receivers")
    context = {
        "form": form,
        "has_slack": slack.is_set_up(),
        "receivers": notice_receivers().order_by("name", "id"),
        "unreached": User.objects.filter(is_active=True, receivers=None).order_by("username"),
    }
    return render(request, "admin/receivers.html", context | notice_setup_context(), status=400 if form.errors else 200)


@admin_page
def page(request: HttpRequest, receiver_id: int) -> HttpResponse:
    receiver = get_object_or_404(notice_receivers(), pk=receiver_id)
    if request.method == "POST":
        try:
            return _handle_post(request, receiver)
        except Invalid as refusal:
            messages.warning(request, translated(refusal.errors[0].detail))
            return redirect(request.path)
        except Forbidden:
            raise PermissionDenied from None
    form = Form()
    form.fields["topics"] = topics_field(receiver)
    form.fields["topics"].label = _("It gets")
    context = {
        "receiver": receiver,
        "form": form,
        "topics": [label for topic, label in words.TOPICS.items() if topic in receiver.topics],
        "test": receiver.deliveries.filter(topic=TEST).order_by("-queued_at").first(),
    }
    template = "admin/receiver.html#test" if "test" in request.GET else "admin/receiver.html"
    return render(request, template, context | notice_setup_context())


def _handle_post(request: HttpRequest, receiver: Receiver) -> HttpResponse:
    admin = signed_in(request)
    match request.POST.get("do"):
        case "test":
            receivers.send_test(admin, receiver)
        case "topics" if receiver.group:
            receivers.choose_topics(admin, receiver, request.POST.getlist("topics"))
            messages.success(request, _("Saved."))
        case "remove":
            receivers.remove(admin, receiver)
            messages.success(request, _("The address is removed."))
            return redirect("receivers")
        case _other:
            raise BadRequest("No such change.")
    return redirect(request.path)
