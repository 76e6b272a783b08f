"""Who is calling, an agent by its token or a person by their sign-in, and who may call what."""

from typing import TYPE_CHECKING

from rest_framework import exceptions
from rest_framework.authentication import BaseAuthentication, CSRFCheck
from rest_framework.permissions import BasePermission
from rest_framework.request import Request

from approvals.accounts import agents
from approvals.core import identities, sign_in_methods
from approvals.models import Agent, Token, User

if TYPE_CHECKING:
    from rest_framework.views import APIView

Caller = Agent | User


class AgentToken(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[Agent, Token] | None:
        """A request that carries a token is the agent's, whatever cookie it has too."""
        words = request.META.get("HTTP_AUTHORIZATION", "").split()
        if not words or words[0].lower() != "bearer":
            return None
        if len(words) == 2 and (token := identities.working_token(words[1])):
            agents.note_use(token)
            return token.agent, token
        raise exceptions.AuthenticationFailed("This token is not valid.", "invalid_token")

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class SignIn(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[User, None] | None:
        plain = request._request
        if not isinstance(plain.user, User):
            return None
        # A body is JSON whatever it claims to be. The check would parse it as a form, and may fail at that.
        plain.content_type = "application/json"
        check = CSRFCheck(lambda _request: None)  # type: ignore[arg-type]
        check.process_request(plain)
        if cause := check.process_view(plain, None, (), {}):  # type: ignore[arg-type]
            raise exceptions.PermissionDenied(f"The CSRF check failed: {cause}", "csrf_failed")
        if sign_in_methods.lacks_demanded_factor(plain.user):
            raise exceptions.PermissionDenied("Add a second factor at /accounts/security.", "second_factor_needed")
        return plain.user, None


class AgentsAndPeople(BasePermission):
    allowed: tuple[type, ...] = (Agent, User)

    def has_permission(self, request: Request, view: "APIView") -> bool:
        if request.user is None:
            raise exceptions.NotAuthenticated("Send the header 'Authorization: Bearer TOKEN'.")
        return isinstance(request.user, self.allowed)


class Agents(AgentsAndPeople):
    allowed = (Agent,)
    code, message = "agents_only", "Only an agent can make this call, with its token."


class People(AgentsAndPeople):
    allowed = (User,)
    code, message = "people_only", "Only a signed-in person can decide. No agent token can."
