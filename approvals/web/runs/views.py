"""The view of a run's page."""

from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from admission.accounts.roles import Right
from approvals.web.access import read_only_page


@read_only_page(Right.SIGN_IN)
def page(request: HttpRequest, card_id: UUID) -> HttpResponse:
    return redirect("card", card_id)
