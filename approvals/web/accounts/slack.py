"""The page on which a person links their Slack account."""

from django.contrib import messages
from django.core.exceptions import BadRequest
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from admission.accounts.roles import Right
from admission.base.errors import Refusal
from approvals.display.wording.reasons import in_words
from approvals.display.wording.sign_ins import in_fours
from approvals.slack import accounts, client
from approvals.web.access import form_page
from approvals.web.accounts import remember_locale, session, signed_in


@form_page(Right.SIGN_IN)
def page(request: HttpRequest) -> HttpResponse:
    if not client.is_set_up():
        raise Http404
    person, secret = signed_in(request), request.GET.get("token", "")
    action = request.POST.get("do") if request.method == "POST" else "show"
    try:
        if action == "unlink":
            accounts.unlink(person)
            messages.success(request, _("Your Slack account is not linked."))
            return redirect("slack_account")
        if action not in ("show", "begin", "confirm"):
            raise BadRequest("No such change.")
        # A link is another way to decide as this person, so it is guarded as a new second factor is.
        if (action != "show" or secret) and not session.may_change_factors(request):
            return session.redirect_to_confirmation(request.get_full_path())
        if action == "confirm":
            accounts.confirm(person, secret)
            remember_locale(request, person)
            messages.success(request, _("Your Slack account is linked."))
            return redirect("slack_account")
        context = {
            "command": f"/secondkey link {in_fours(accounts.begin(person), '-')}" if action == "begin" else "",
            "linking": accounts.to_confirm(person, secret) if secret else None,
            "account": accounts.of_person(person),
        }
    except Refusal as refusal:
        messages.warning(request, in_words(refusal.reason))
        return redirect("slack_account")
    return render(request, "account/slack.html", context)
