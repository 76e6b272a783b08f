"""The page behind an invitation or a password reset."""

from django import forms
from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods, require_POST

from admission.errors import Forbidden, Invalid
from admission.roles import Right
from approvals.selectors.accounts import link_with
from approvals.services import accounts, links
from approvals.web.access import needs
from approvals.web.accounts import session, signed_in
from approvals.web.setup import PasswordForm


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
def page(request: HttpRequest) -> HttpResponse:
    secret = request.GET.get("token", "").strip()
    if (link := link_with(secret)) is None:
        return _spent(request)
    form = (CodeAndPasswordForm if link.code_hash else PasswordForm)(request.POST if request.method == "POST" else None)
    if form.is_valid():
        try:
            user = accounts.use_link(secret, form.cleaned_data["password"], form.cleaned_data.get("code", ""))
        except Invalid as refusal:
            form.refuse(refusal)
        except Forbidden:
            return _spent(request)
        else:
            return session.enter(request, user, "link")
    return render(request, "account/link.html", {"form": form, "link": link}, status=400 if form.errors else 200)


@needs(Right.ADMINISTER)
@require_POST
def revoke(request: HttpRequest, link_id: int) -> HttpResponse:
    links.revoke(signed_in(request), link_id)
    messages.success(request, _("The link no longer works."))
    return redirect("people")


def _spent(request: HttpRequest) -> HttpResponse:
    return render(request, "account/link_spent.html", status=403)
