"""The admin page that says which Slack channel each group's cards go to."""

from django import forms
from django.contrib import messages
from django.core.exceptions import BadRequest, PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _

from admission.base.errors import Forbidden, Invalid
from approvals.accounts.groups import current_groups
from approvals.display.values.text import spelled_out
from approvals.models import Group, SlackChannel
from approvals.slack import channels
from approvals.slack.client import is_set_up
from approvals.web.accounts import signed_in
from approvals.web.admin.base import admin_page
from approvals.web.forms import Form, whole_number


class _GroupField(forms.ModelChoiceField):  # type: ignore[type-arg]
    def label_from_instance(self, group: Group) -> str:
        return spelled_out(group.name)


class ChannelForm(Form):
    group = _GroupField(current_groups(), label=_("Group"), empty_label=_("Choose"))
    channel = forms.CharField(
        label=_("Channel"),
        max_length=500,
        widget=forms.TextInput({"autocomplete": "off", "spellcheck": "false"}),
        help_text=_("Invite the app to the channel, and paste the channel's link or ID."),
    )
    understood = forms.BooleanField(label=_("Everyone in this channel may read these cards."))


@admin_page
def page(request: HttpRequest) -> HttpResponse:
    if not is_set_up():
        raise Http404
    form = ChannelForm(request.POST if request.POST.get("do") == "choose" else None)
    try:
        if request.method == "POST" and _handle_post(request, form):
            return redirect(request.path)
    except Invalid as refusal:
        form.refuse(refusal)
    except Forbidden:
        raise PermissionDenied from None
    known = SlackChannel.objects.select_related("receiver").prefetch_related("groups")
    routes = sorted(((group, each) for each in known for group in each.groups.all()), key=lambda pair: pair[0].name)
    context = {"form": form, "routes": routes}
    return render(request, "admin/slack_channels.html", context, status=400 if form.errors else 200)


def _handle_post(request: HttpRequest, form: ChannelForm) -> bool:
    match request.POST.get("do"):
        case "choose":
            if not form.is_valid():
                return False
            channels.choose(signed_in(request), form.cleaned_data["group"], form.cleaned_data["channel"])
        case "remove":
            channels.remove(signed_in(request), get_object_or_404(Group, pk=whole_number(request.POST, "group")))
        case _other:
            raise BadRequest("No such change.")
    messages.success(request, _("Saved."))
    return True
