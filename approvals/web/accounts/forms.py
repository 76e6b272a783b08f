"""The forms for passwords and second factors. They extend allauth's so that all failures are logged and throttled."""

import unicodedata
from typing import Any

from allauth.account import forms as account
from allauth.account.adapter import get_adapter
from allauth.mfa.base.forms import AuthenticateForm
from django import forms
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext_lazy as _

from approvals.accounts import sign_ins
from approvals.accounts.allauth_internals import context, ratelimit, validate_totp_code
from approvals.core.sign_in_methods import factors
from approvals.models.sealed import Unreadable
from approvals.web.accounts import session

_CODE_ATTRS = {"autocomplete": "one-time-code", "inputmode": "numeric", "autofocus": True}
_UNREADABLE = _(
    "Your codes cannot be checked, because the server's secret key has changed. "
    "Use a passkey, or ask an admin to reset your second factor."
)


class SignInForm(account.LoginForm):  # type: ignore[misc]
    def login(self, request: HttpRequest, redirect_url: str | None = None) -> HttpResponse:
        response: HttpResponse = super().login(request, redirect_url)
        # allauth has just set an expiry of its own.
        session.set_expiry(request)
        return response


class ChangePasswordForm(account.ChangePasswordForm):  # type: ignore[misc]
    def clean_oldpassword(self) -> Any:
        if not get_adapter().reauthenticate(self.user, self.cleaned_data["oldpassword"]):
            raise get_adapter().validation_error("enter_current_password")
        return self.cleaned_data["oldpassword"]


class PasswordForm(account.ReauthenticateForm):  # type: ignore[misc]
    password = forms.CharField(
        label=_("Password"), widget=forms.PasswordInput({"autocomplete": "current-password", "autofocus": True})
    )


class CodeField(forms.CharField):
    def __init__(self, help_text: Any) -> None:
        super().__init__(label=_("Code"), help_text=help_text, max_length=40, widget=forms.TextInput(_CODE_ATTRS))

    def to_python(self, value: Any) -> str:
        """Normalizes the code, since an input method may give full-width digits."""
        return unicodedata.normalize("NFKC", super().to_python(value) or "")


class CodeForm(AuthenticateForm):  # type: ignore[misc]
    """Checks a code from an authenticator app, or a recovery code."""

    code = CodeField(_("From your authenticator app, or a recovery code."))

    def clean_code(self) -> Any:
        request = context.request
        # allauth's limit alone would allow 1,440 guesses a day. New factors get a new count.
        daily = {"action": "code_failed", "key": str(factors(self.user).values_list("id", flat=True).last())}
        if not ratelimit.consume(request, **daily):
            raise forms.ValidationError(_("Too many wrong codes. Try again tomorrow, or ask an admin for a reset."))
        try:
            code = super().clean_code()
        except Unreadable:
            raise forms.ValidationError(_UNREADABLE) from None
        except forms.ValidationError as error:
            if error.code == "incorrect_code":
                sign_ins.record_failure(self.user, "code", session.client_ip(request))
            raise
        ratelimit.clear(request, **daily)
        return code


class AppForm(forms.Form):
    """Checks the first code from an authenticator app that is being added."""

    code = CodeField(_("The six digits that the app shows now."))

    def __init__(self, data: Any, secret: str) -> None:
        super().__init__(data)
        self._secret = secret

    def clean_code(self) -> Any:
        if not validate_totp_code(self._secret, self.cleaned_data["code"]):
            raise forms.ValidationError(_("That is not the code. Check that the clock of your device is right."))
        return self.cleaned_data["code"]


class PasskeyNameForm(forms.Form):
    name = forms.CharField(label=_("Name"), max_length=60, required=False, help_text=_("Such as: Work laptop"))
