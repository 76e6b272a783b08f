"""The calls under `/api/v1`."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast
from uuid import UUID

from django.db.models import Q, QuerySet
from django.db.models.functions import Left
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView
from simplejson import RawJSON

from admission.base import jsontext
from admission.base.errors import Invalid, invalid
from admission.base.schema import Document
from admission.card.document import Card as CardBody
from admission.state import guidance
from admission.state.decision_input import Decision
from admission.state.requests import Observation, Preflight, Report
from approvals.api import callers, queries, rates, responses, shapes, states
from approvals.api.openapi import operation
from approvals.cards import queries as found_cards
from approvals.cards import services, sweep
from approvals.cards.queries import first
from approvals.core.sign_in_methods import proved_at
from approvals.live import parking
from approvals.models import Agent, Card, Token, User

D = TypeVar("D", bound=Document)
Row = TypeVar("Row")

CARDS_PER_PAGE = 50
EVENTS_PER_PAGE = 200
BYTES_PER_PAGE = 2 * 2**20


class Call(APIView):
    authentication_classes = (callers.TokenAuthentication, callers.SessionAuthentication)
    takes_query_in_post = False

    def check_throttles(self, request: Request) -> None:
        # Any other method gets 405, which says more than a fault in its query would.
        if request.method == "POST" and hasattr(self, "post"):
            if not self.takes_query_in_post:
                queries.Query.read(request)
            if isinstance(self.caller, Agent):
                rates.count_write(self.caller)

    def finalize_response(self, request: Request, response: Response, *args: Any, **kwargs: Any) -> Response:
        response["Cache-Control"] = "no-store"
        return super().finalize_response(request, response, *args, **kwargs)

    @property
    def caller(self) -> callers.Caller:
        return cast(callers.Caller, self.request.user)

    @property
    def cards(self) -> QuerySet[Card]:
        """All that the caller may see."""
        caller = self.caller
        return found_cards.of_agent(caller) if isinstance(caller, Agent) else found_cards.visible_to(caller)

    def own(self, card_id: str) -> UUID:
        found_cards.require_own(cast(Agent, self.caller), UUID(card_id))
        return UUID(card_id)

    def card(self, card_id: str) -> Card:
        if isinstance(self.caller, Agent):
            return services.up_to_date(found_cards.one_of_agent(self.caller, UUID(card_id)))
        return services.up_to_date(self.cards.get(id=card_id))

    def body(self, kind: type[D]) -> D:
        """Read as JSON whatever type it claims, since curl calls every body a form."""
        return kind.parse(jsontext.loads(self.request._request.body))

    def body_about(self, card_id: str, kind: type[D]) -> D:
        """For a service that checks whose card it is. Another agent's card gets 404 even if the body is invalid."""
        try:
            return self.body(kind)
        except Invalid:
            self.own(card_id)
            raise

    def state(self, card: Card, status: int = 200) -> Response:
        return Response(states.of(card, self.request), status)

    def answer(self, answer: services.Answer) -> Response:
        fields: dict[str, object] = {}
        if preflight := answer.preflight:
            fields["allowed"] = preflight.allowed
            if preflight.allowed:
                fields |= {"replayed": preflight.replayed, "receipt": answer.receipt}
            elif preflight.why_not:
                fields |= {"code": preflight.why_not.code, "detail": preflight.why_not.message}
        return Response({**fields, **states.of(answer.card, self.request)}, 201 if answer.is_new else 200)

    @property
    def issuer(self) -> str:
        return states.absolute("/", self.request).removesuffix("/")

    def page(self, rows: Sequence[Row], has_more: bool, tell: Callable[[Row], Any], cursor: str) -> Response:
        """It holds at least one row, however large. `cursor` names the field that the next page starts after."""
        results: list[RawJSON] = []
        size, last, following = 0, None, None
        for told in map(tell, rows):
            text = jsontext.dumps(told)
            size += len(text.encode(errors="backslashreplace"))
            if results and size > BYTES_PER_PAGE:
                break
            results.append(RawJSON(text))
            last = told[cursor]
        if has_more or len(results) < len(rows):
            query = self.request.query_params.copy()
            query["cursor"] = str(last)
            following = states.absolute(f"{self.request.path}?{query.urlencode()}", self.request)
        return Response({"results": results, "next": following})


class Cards(Call):
    permission_classes = (callers.Agents,)
    takes_query_in_post = True

    @operation(
        "submit",
        "Submit a card",
        query=queries.Submitting,
        body=CardBody,
        answers={201: shapes.Submitted, 200: shapes.Submitted},
    )
    def post(self, request: Request) -> Response:
        """The same `key` with the same body answers 200, with the card as it now stands."""
        attempt = queries.Submitting.read(request).admit
        body, issuer = self.body(CardBody), self.issuer if attempt else ""
        return self.answer(services.submit(cast(Agent, self.caller), body, attempt, issuer))

    @operation("list", "List this agent's cards, newest first", query=queries.Listing, answers={200: shapes.CardPage})
    def get(self, request: Request) -> Response:
        query = queries.Listing.read(request)
        # Before catching up as well, so that it reads the open cards alone. No timer opens a card.
        found = found_cards.open_of_agent(self.caller.id) if query.open else self.cards
        if query.run is not None:
            found = found.filter(run=query.run)
        if query.key is not None:
            found = found.filter(id__in=found_cards.ids_with_key(self.caller.id, query.key))
        if query.key_prefix:
            # Not `startswith`, which ignores case on SQLite.
            found = found.alias(start=Left("key", len(query.key_prefix))).filter(start=query.key_prefix)
        sweep.catch_up(found)
        if query.open is False:
            found = found.filter(is_open=False)
        if query.status:
            found = found.filter(status=query.status)
        if query.cursor:
            last = self.cards.filter(id=query.cursor).values_list("created_at", flat=True).first()
            if last is None:
                raise invalid("cursor", detail="Use the `next` of the page before.")
            found = found.filter(Q(created_at__lt=last) | Q(id__lt=query.cursor), created_at__lte=last)
        rows, has_more = first(found.order_by("-created_at", "-id"), CARDS_PER_PAGE, BYTES_PER_PAGE)
        return self.page(rows, has_more, lambda card: states.of(services.up_to_date(card), request), "id")


class OneCard(Call):
    permission_classes = (callers.AgentsAndPeople,)

    @operation("read", "Read a card, or wait for it", query=queries.Reading)
    def get(self, request: Request, id: str) -> Response:
        query = queries.Reading.read(request)
        card = self.card(id)
        nothing_new = query.after is None or card.seq <= query.after
        if query.wait and nothing_new and guidance.next_step(card.state) is guidance.Next.WAIT:
            seen: dict[str, object] = {str(card.id): card.changed_at}
            due = [card.due_at]
            if isinstance(token := request.auth, Token):
                seen[parking.token_topic(token.pk)] = token.shortened_at
                due.append(token.expires_at)
            parking.park(request._request, seen, query.wait, min(filter(None, due), default=None))
        return self.state(card)


class Events(Call):
    permission_classes = (callers.AgentsAndPeople,)

    @operation(
        "events", "Read a card's timeline, oldest first", query=queries.Timeline, answers={200: shapes.EventPage}
    )
    def get(self, request: Request, id: str) -> Response:
        query = queries.Timeline.read(request)
        card = self.card(id)
        rows = list(card.events.filter(seq__gt=query.cursor).order_by("seq")[: EVENTS_PER_PAGE + 1])
        return self.page(rows[:EVENTS_PER_PAGE], len(rows) > EVENTS_PER_PAGE, states.event, "seq")


class Revisions(Call):
    permission_classes = (callers.Agents,)

    @operation("revise", "Revise a card", body=CardBody, answers={201: shapes.State})
    def post(self, request: Request, id: str) -> Response:
        """A whole new body. It voids the approvals so far, unless it only dates versioned evidence anew."""
        return self.state(services.revise(self.own(id), self.body(CardBody)), 201)


class Withdrawal(Call):
    permission_classes = (callers.Agents,)

    @operation("withdraw", "Give up on a card")
    def post(self, request: Request, id: str) -> Response:
        card_id = self.own(id)
        if request._request.body.strip():
            self.body(Document)
        return self.state(services.withdraw(card_id))


class Preflights(Call):
    permission_classes = (callers.Agents,)

    @operation("preflight", "Spend the approval, just before running", body=Preflight, answers={200: shapes.Admitted})
    def post(self, request: Request, id: str) -> Response:
        """Run the action only if this answers `allowed: true`."""
        body = self.body_about(id, Preflight)
        return self.answer(services.admit(UUID(id), body, self.issuer, cast(Agent, self.caller)))

    def handle_exception(self, exc: Exception) -> Response:
        response = super().handle_exception(exc)
        response.data["allowed"] = False
        return response


class Outcomes(Call):
    permission_classes = (callers.Agents,)

    @operation("report", "Report the outcome", body=Report)
    def post(self, request: Request, id: str) -> Response:
        return self.state(services.report(UUID(id), self.body_about(id, Report), cast(Agent, self.caller)))


class Observations(Call):
    permission_classes = (callers.AgentsAndPeople,)

    @operation("observe", "Record what was found on looking", body=Observation)
    def post(self, request: Request, id: str) -> Response:
        if isinstance(self.caller, User):
            return self.state(services.observe(UUID(id), self.body(Observation), self.caller))
        return self.state(services.observe(self.own(id), self.body(Observation)))


class Decisions(Call):
    permission_classes = (callers.People,)

    @operation("decide", "Decide, as a signed-in person", body=Decision)
    def post(self, request: Request, id: str) -> Response:
        """Needs the sign-in cookie and the `X-CSRFToken` header. No agent token can decide."""
        person, signed_in_at = cast(User, self.caller), proved_at(request._request.session)
        return self.state(services.decide(UUID(id), person, self.body(Decision), signed_in_at=signed_in_at))


class Nowhere(APIView):
    permission_classes = ()
    schema = None

    def dispatch(self, request: Any, *args: Any, **kwargs: Any) -> Response:
        self.request, self.headers = self.initialize_request(request), {}
        detail = "There is no such card or call. The calls are listed at /api/docs."
        return self.finalize_response(self.request, responses.problem(404, "not_found", detail))
