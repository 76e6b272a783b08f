"""The pages behind a one-time link: for the first admin, an invitation or a password reset."""

from typing import Any

from django import forms
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods

from admission.base.errors import Forbidden, Invalid
from approvals.accounts import people
from approvals.core.identities import has_admin, link_with, setup_invitation
from approvals.web.accounts import session
from approvals.web.forms import Form

_NEW_PASSWORD = forms.PasswordInput({"autocomplete": "new-password"})


class PasswordForm(Form):
    # Trimmed, as the sign-in form does.
    password = forms.CharField(label=_("Password"), widget=_NEW_PASSWORD, help_text=_("At least 8 characters."))
    password_again = forms.CharField(label=_("Password again"), widget=_NEW_PASSWORD)

    def clean_password_again(self) -> Any:
        again = self.cleaned_data["password_again"]
        if again != self.cleaned_data.get("password", again):
            raise forms.ValidationError(_("The two passwords differ."))
        return again


class FirstAdminForm(PasswordForm):
    username = forms.CharField(
        label=_("Username"),
        widget=forms.TextInput({"autocomplete": "username", "autocapitalize": "none", "autofocus": True}),
    )
    field_order = ["username"]


class CodeAndPasswordForm(PasswordForm):
    code = forms.CharField(
        label=_("Code"),
        help_text=_("You get it from the second admin, who confirmed this link."),
        widget=forms.TextInput({"autocomplete": "off", "autocapitalize": "none"}),
    )
    field_order = ["code"]


@login_not_required
@require_http_methods(["GET", "HEAD", "POST"])
@sensitive_post_parameters()
@never_cache
def first_admin(request: HttpRequest) -> HttpResponse:
    secret = request.GET.get("token", "").strip()
    if setup_invitation(secret) is None:
        return _setup_spent(request)
    form = FirstAdminForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        try:
            user = people.add_first_admin(secret, form.cleaned_data["username"], form.cleaned_data["password"])
        except Invalid as refusal:
            form.refuse(refusal)
        except Forbidden:
            return _setup_spent(request)
        else:
            return session.enter(request, user, "link")
    return render(request, "account/setup.html", {"form": form}, status=400 if form.errors else 200)


@login_not_required
@require_http_methods(["GET", "HEAD", "POST"])
@sensitive_post_parameters()
@never_cache
def invitation_or_reset(request: HttpRequest) -> HttpResponse:
    secret = request.GET.get("token", "").strip()
    if (link := link_with(secret)) is None:
        return _link_spent(request)
    form = (CodeAndPasswordForm if link.code_hash else PasswordForm)(request.POST if request.method == "POST" else None)
    if form.is_valid():
        try:
            user = people.use_link(secret, form.cleaned_data["password"], form.cleaned_data.get("code", ""))
        except Invalid as refusal:
            form.refuse(refusal)
        except Forbidden:
            return _link_spent(request)
        else:
            return session.enter(request, user, "link")
    return render(request, "account/link.html", {"form": form, "link": link}, status=400 if form.errors else 200)


def _setup_spent(request: HttpRequest) -> HttpResponse:
    return render(request, "account/setup_spent.html", {"has_admin": has_admin()}, status=403)


def _link_spent(request: HttpRequest) -> HttpResponse:
    return render(request, "account/link_spent.html", status=403)
