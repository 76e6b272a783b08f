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
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods, require_POST

from admission.accounts.roles import Right
from approvals.accounts import sign_ins
from approvals.accounts.allauth_internals import LoginStageController, perform_login, ratelimit
from approvals.core.sign_in_methods import factors, has_second_factor, uses_provider
from approvals.models import User
from approvals.web.access import needs
from approvals.web.accounts import passkeys, session, signed_in
from approvals.web.accounts.forms import ChangePasswordForm, CodeForm, PasswordForm, SignInForm

sign_in = account.LoginView.as_view(form_class=SignInForm, extra_context={"provider": lambda: settings.OIDC.name})
_change_password = account.PasswordChangeView.as_view(form_class=ChangePasswordForm)


@login_not_required
@require_POST
@never_cache
def with_passkey(request: HttpRequest) -> HttpResponse:
    onward = session.next_page(request)
    if request.user.is_authenticated:
        return HttpResponseRedirect(onward)
    if too_many := ratelimit.consume_or_429(request, action="login"):
        return too_many  # type: ignore[no-any-return]
    if passkeys.wants_challenge(request):
        session.limit_life(request)
        return passkeys.challenge(None)
    try:
        passkey = passkeys.answered(request, None)
    except passkeys.Refused as refusal:
        messages.error(request, str(refusal))
        return HttpResponseRedirect(reverse("account_login", query={"next": onward}))
    return perform_login(request, passkey.user, redirect_url=onward)  # type: ignore[no-any-return]


@login_not_required
@require_http_methods(["GET", "HEAD", "POST"])
@sensitive_post_parameters()
@never_cache
def second_factor(request: HttpRequest) -> HttpResponse:
    stage = LoginStageController.enter(request, "mfa_authenticate")
    if stage is None or request.user.is_authenticated:
        return redirect("account_login")
    person = stage.login.user
    if passkeys.wants_challenge(request):
        return passkeys.challenge(person)
    form = CodeForm(request.POST if "code" in request.POST else None, user=person)
    if _factor_given(request, person, form):
        return stage.exit()  # type: ignore[no-any-return]
    return _ask(request, "account/second_factor.html", person, form)


@needs(Right.SIGN_IN)
@require_http_methods(["GET", "HEAD", "POST"])
@sensitive_post_parameters()
@never_cache
def confirm(request: HttpRequest) -> HttpResponse:
    """Whoever has a second factor must give that, since the browser may well know the password."""
    person, onward = signed_in(request), session.next_page(request)
    if uses_provider(person):
        return render(request, "account/confirm.html", {"provider": settings.OIDC.name, "next": onward})
    if passkeys.wants_challenge(request):
        return passkeys.challenge(person)
    if has_second_factor(person):
        form = CodeForm(request.POST if "code" in request.POST else None, user=person)
        method = _factor_given(request, person, form)
    else:
        form = PasswordForm(request.POST if request.method == "POST" else None, user=person)
        method = "password" if form.is_valid() else None
    if not method:
        return _ask(request, "account/confirm.html", person, form, next=onward)
    sign_ins.confirmed(person, method, session.address(request))
    session.note_proof(request, timezone.now())
    return carry_on(request, onward)


def carry_on(request: HttpRequest, onward: str) -> HttpResponse:
    messages.success(request, _("Confirmed. Nothing has been decided or changed yet."))
    return HttpResponseRedirect(onward)


@needs(Right.SIGN_IN)
def change_password(request: HttpRequest) -> HttpResponse:
    if not signed_in(request).has_usable_password():
        return redirect("security")
    return _change_password(request)  # type: ignore[no-any-return]


def _factor_given(request: HttpRequest, person: User, form: CodeForm) -> str | None:
    """Its kind, if it is right."""
    if form.is_valid():
        form.save()
        return str(form.authenticator.type)
    if "credential" in request.POST:
        try:
            return str(passkeys.answered(request, person).type)
        except passkeys.Refused as refusal:
            messages.error(request, str(refusal))
    return None


def _ask(request: HttpRequest, template: str, person: User, form: Form, **more: object) -> HttpResponse:
    has_passkey = factors(person).filter(type=Authenticator.Type.WEBAUTHN).exists()
    context = {"form": form, "has_passkey": has_passkey, "person": person} | more
    return render(request, template, context, status=400 if request.method == "POST" else 200)
