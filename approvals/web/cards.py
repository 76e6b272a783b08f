"""A card's page. Decisions are posted to the same address, so that signing in again leads back to the card."""

from uuid import UUID

from django.contrib import messages
from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.html import format_html
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods
from django_htmx.http import retarget, trigger_client_event

from admission.errors import Forbidden, Invalid, Refusal
from admission.roles import Right
from approvals.display.text import exact
from approvals.models import Card, User
from approvals.selectors.cards import visible_to
from approvals.selectors.inbox import Inbox
from approvals.services import cards, decisions, outcomes
from approvals.web.access import needs
from approvals.web.accounts import signed_in
from approvals.web.card_page import CardPage
from approvals.web.decision_bar import DecisionBar
from approvals.web.decision_forms import FORMS, CardForm, DecisionForm, Observe
from approvals.web.queue import Queue


@needs(Right.SIGN_IN, to_post=Right.REVIEW)
@require_http_methods(["GET", "HEAD", "POST"])
@never_cache
def page(request: HttpRequest, card_id: UUID) -> HttpResponse:
    user = signed_in(request)
    if not visible_to(user).filter(id=card_id).exists():
        get_object_or_404(Card, id=card_id)
        return render(request, "cards/not_yours.html", status=403)
    if request.method != "POST":
        return _show(request, card_id)

    if (form_class := FORMS.get(request.POST.get("decision", ""))) is None:
        raise BadRequest("No such decision.")
    form = form_class(request.POST)
    try:
        if form.is_valid():
            return _move_on(request, _record(card_id, user, form, request.POST.get("digest", "")), form)
    except Invalid as refusal:
        form.refuse(refusal)
    except Refusal as refusal:
        return _show(request, card_id, form, refusal)
    return _show(request, card_id, form)


def _record(card_id: UUID, user: User, form: CardForm, digest: str) -> Card:
    if isinstance(form, Observe):
        return outcomes.observe(card_id, form.observation(), user)
    assert isinstance(form, DecisionForm)
    return decisions.decide(card_id, user, form.decision(digest))


def _move_on(request: HttpRequest, card: Card, form: CardForm) -> HttpResponse:
    link = format_html('<a href="{}"><code>{}</code></a>', card.get_absolute_url(), exact(card.tool))
    messages.success(request, format_html(str(form.done).replace("%s", "{}"), link))
    onward = redirect((Inbox(signed_in(request)).next_after(card) or "inbox") if form.opens_next_card else card)
    # The page drops its drafts only on this word, since a redirect may also lead to the sign-in page.
    return trigger_client_event(onward, "decided")


def _show(
    request: HttpRequest, card_id: UUID, sent: CardForm | None = None, refusal: Refusal | None = None
) -> HttpResponse:
    user = signed_in(request)
    card, case = cards.look(card_id, user)
    bar = DecisionBar(case, user.username, sent, refusal)
    context: dict[str, object] = {"card": card, "body": case.card, "state": case.state, "bar": bar}
    context["page"] = CardPage(card, case, user.username)
    status = 200 if sent is None else 400 if bar.refusal is None else 403 if isinstance(bar.refusal, Forbidden) else 409
    if sent is not None and request.headers.get("HX-Request"):
        return retarget(render(request, "cards/card.html#card", context, status=status), "#card")
    context["queue"] = Queue(Inbox(user), request.GET, card)
    return render(request, "cards/card.html", context, status=status)
