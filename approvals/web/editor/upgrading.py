"""Puts the starter matrix's stricter rules into an admin's draft."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _

from admission.accounts.roles import Right
from admission.base.errors import Refusal
from admission.base.reasons import listed
from admission.policy.matrix import Matrix
from approvals.matrices import drafts as saving
from approvals.matrices.drafts import Candidate
from approvals.matrices.text import starter
from approvals.web.accounts import signed_in
from approvals.web.editor.drafting import WRITE, page, with_draft, words


@page(Right.ADMINISTER, WRITE)
@with_draft
def upgrade(request: HttpRequest, draft: Candidate, matrix: Matrix) -> HttpResponse:
    try:
        upgraded = starter.upgraded(draft.source, matrix)
        saving.save(signed_in(request), upgraded.source, seen=draft.digest, base=draft.base)
    except Refusal as refusal:
        messages.warning(request, words(refusal))
        return redirect("matrix_yaml")
    messages.success(request, _("Your draft has the new starter rules. They are not in force until you publish it."))
    if upgraded.joined:
        text = _("The condition of %(rules)s had been edited. It is kept, and the new one must hold as well.")
        messages.warning(request, text % {"rules": listed(upgraded.joined)})
    return redirect("matrix_review")
