"""The pages behind a one-time link: for the first admin, an invitation or a password reset."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from django import forms
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _

from admission.base.errors import Forbidden, Invalid
from approvals.accounts import people
from approvals.core.identities import has_admin, link_with, setup_invitation
from approvals.models import User
from approvals.web.access import takes_forms
from approvals.web.accounts import session
from approvals.web.forms import Form

_NEW_PASSWORD = forms.PasswordInput({"autocomplete": "new-password"})


class PasswordForm(Form):
    # Spaces around the password are trimmed, as in the sign-in form.
    password = forms.CharField(label=_("Password"), widget=_NEW_PASSWORD, help_text=_("At least 8 characters."))
    password_again = forms.CharField(label=_("Password again"), widget=_NEW_PASSWORD)

    def clean_password_again(self) -> Any:
        again = self.cleaned_data["password_again"]
        if again != self.cleaned_data.get("password", again):
            raise forms.ValidationError(_("The two passwords differ."))
        return again

    def submit(self, use_link: Callable[[dict[str, Any]], User]) -> User | None:
        """Uses the link if the form is valid. Raises `Forbidden` if the link has been spent meanwhile."""
        try:
            return use_link(self.cleaned_data) if self.is_valid() else None
        except Invalid as refusal:
            self.refuse(refusal)
            return None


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
@takes_forms
def first_admin(request: HttpRequest) -> HttpResponse:
    secret = request.GET.get("token", "").strip()
    if setup_invitation(secret):
        form = FirstAdminForm(request.POST if request.method == "POST" else None)
        with suppress(Forbidden):
            user = form.submit(lambda data: people.add_first_admin(secret, data["username"], data["password"]))
            return _respond(request, user, "account/setup.html", form)
    return render(request, "account/setup_spent.html", {"has_admin": has_admin()}, status=403)


@login_not_required
@takes_forms
def invitation_or_reset(request: HttpRequest) -> HttpResponse:
    secret = request.GET.get("token", "").strip()
    if link := link_with(secret):
        form_class = CodeAndPasswordForm if link.code_hash else PasswordForm
        form = form_class(request.POST if request.method == "POST" else None)
        with suppress(Forbidden):
            user = form.submit(lambda data: people.use_link(secret, data["password"], data.get("code", "")))
            return _respond(request, user, "account/link.html", form, link=link)
    return render(request, "account/link_spent.html", status=403)


def _respond(request: HttpRequest, user: User | None, template: str, form: Form, **context: object) -> HttpResponse:
    if user:
        return session.log_in(request, user, "link")
    return render(request, template, {"form": form, **context}, status=400 if form.errors else 200)
