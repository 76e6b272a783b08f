"""The pages on which someone proves who they are: to sign in, or again before approving."""

from allauth.account import views as account
from allauth.mfa.models import Authenticator
from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.forms import Form
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from admission.accounts.roles import Right
from approvals.accounts import sign_ins
from approvals.accounts.allauth_internals import LoginStageController, perform_login, ratelimit
from approvals.core.sign_in_methods import factors, has_second_factor, uses_provider
from approvals.models import User
from approvals.web.access import form_page, needs, takes_forms
from approvals.web.accounts import passkeys, session, signed_in
from approvals.web.accounts.forms import ChangePasswordForm, CodeForm, PasswordForm, SignInForm

sign_in = account.LoginView.as_view(form_class=SignInForm, extra_context={"provider": lambda: settings.OIDC.name})
_change_password = account.PasswordChangeView.as_view(form_class=ChangePasswordForm)


@login_not_required
@require_POST
@never_cache
def with_passkey(request: HttpRequest) -> HttpResponse:
    next_url = session.next_page(request)
    if request.user.is_authenticated:
        return HttpResponseRedirect(next_url)
    if too_many := ratelimit.consume_or_429(request, action="login"):
        return too_many  # type: ignore[no-any-return]
    if passkeys.wants_challenge(request):
        session.set_expiry(request)
        return passkeys.challenge(None)
    try:
        passkey = passkeys.authenticate(request, None)
    except passkeys.Refused as refusal:
        messages.error(request, str(refusal))
        return HttpResponseRedirect(reverse("account_login", query={"next": next_url}))
    return perform_login(request, passkey.user, redirect_url=next_url)  # type: ignore[no-any-return]


@login_not_required
@takes_forms
def second_factor(request: HttpRequest) -> HttpResponse:
    stage = LoginStageController.enter(request, "mfa_authenticate")
    if stage is None or request.user.is_authenticated:
        return redirect("account_login")
    person = stage.login.user
    if passkeys.wants_challenge(request):
        return passkeys.challenge(person)
    form = CodeForm(request.POST if "code" in request.POST else None, user=person)
    if _check_factor(request, person, form):
        return stage.exit()  # type: ignore[no-any-return]
    return _render_form(request, "account/second_factor.html", person, form)


@form_page(Right.SIGN_IN)
def confirm(request: HttpRequest) -> HttpResponse:
    """Reauthenticates a person. Anyone with a second factor must give that, since browsers store passwords."""
    person, next_url = signed_in(request), session.next_page(request)
    if uses_provider(person):
        return render(request, "account/confirm.html", {"provider": settings.OIDC.name, "next": next_url})
    if passkeys.wants_challenge(request):
        return passkeys.challenge(person)
    if has_second_factor(person):
        form = CodeForm(request.POST if "code" in request.POST else None, user=person)
        method = _check_factor(request, person, form)
    else:
        form = PasswordForm(request.POST if request.method == "POST" else None, user=person)
        method = "password" if form.is_valid() else None
    if not method:
        return _render_form(request, "account/confirm.html", person, form, next=next_url)
    sign_ins.record_confirmation(person, method, session.client_ip(request))
    session.set_authenticated_at(request, timezone.now())
    return redirect_confirmed(request, next_url)


def redirect_confirmed(request: HttpRequest, next_url: str) -> HttpResponse:
    messages.success(request, _("Confirmed. Nothing has been decided or changed yet."))
    return HttpResponseRedirect(next_url)


@needs(Right.SIGN_IN)
def change_password(request: HttpRequest) -> HttpResponse:
    if not signed_in(request).has_usable_password():
        return redirect("security")
    return _change_password(request)  # type: ignore[no-any-return]


def _check_factor(request: HttpRequest, person: User, form: CodeForm) -> str | None:
    """Checks the code or passkey that was sent. Returns its kind if it is right."""
    if form.is_valid():
        form.save()
        return str(form.authenticator.type)
    if "credential" in request.POST:
        try:
            return str(passkeys.authenticate(request, person).type)
        except passkeys.Refused as refusal:
            messages.error(request, str(refusal))
    return None


def _render_form(request: HttpRequest, template: str, person: User, form: Form, **more: object) -> HttpResponse:
    has_passkey = factors(person).filter(type=Authenticator.Type.WEBAUTHN).exists()
    context = {"form": form, "has_passkey": has_passkey, "person": person} | more
    return render(request, template, context, status=400 if request.method == "POST" else 200)
