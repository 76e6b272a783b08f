"""The admin page with the ready reasons for rejecting."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _

from admission.base.errors import Refusal
from approvals.teamwork import ready_reasons
from approvals.web.accounts import signed_in
from approvals.web.admin.base import admin_page
from approvals.web.forms import Form


class ReasonsForm(Form):
    reasons = forms.CharField(
        label=_("Ready reasons"),
        required=False,
        help_text=_("One on each line, in the order in which they are offered."),
        widget=forms.Textarea({"rows": 10}),
    )


@admin_page
def page(request: HttpRequest) -> HttpResponse:
    reasons = ready_reasons.texts()
    form = ReasonsForm(request.POST if request.method == "POST" else None, initial={"reasons": "\n".join(reasons)})
    try:
        if form.is_valid():
            ready_reasons.replace(signed_in(request), form.cleaned_data["reasons"])
            messages.success(request, _("Saved."))
            return redirect("ready_reasons")
    except Refusal as refusal:
        form.refuse(refusal)
    context = {"form": form, "reasons": reasons}
    return render(request, "admin/ready_reasons.html", context, status=400 if form.errors else 200)
