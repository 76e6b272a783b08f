"""Agents and their tokens."""

import secrets
from collections.abc import Iterable

from django.utils.translation import gettext as _

from admission import jsontext
from admission.errors import invalid
from approvals.models import Agent, Author, Token, User
from approvals.models.accounts import hash_secret
from approvals.selectors import accounts, policy
from approvals.services import changes, names

TOKEN_PREFIX = "skey_"


def add_agent(author: Author, name: str, environments: Iterable[str], owner: str | None = None) -> tuple[Agent, str]:
    """Returns the agent and its token, which is stored only as a hash and cannot be shown again."""
    name = names.check("name", name.strip())
    with changes.changing():
        if any(name.casefold() == each.casefold() for each in Agent.objects.values_list("name", flat=True)):
            raise invalid("name", detail=_("There is already an agent named '%(name)s'.") % {"name": name})
        agent = Agent.objects.create(name=name, environments=_environments(environments), owner=_owner(owner))
        changes.record("agent_added", author, agent=name, environments=agent.environments, owner=agent.facts.owner)
        return agent, _issue_token(agent)


def _issue_token(agent: Agent) -> str:
    secret = TOKEN_PREFIX + secrets.token_hex(24)
    Token.objects.create(agent=agent, secret_hash=hash_secret(secret), last_digits=secret[-4:])
    return secret


def _environments(typed: Iterable[str]) -> list[str]:
    """One that the matrix lacks may be granted ahead of it. Until it is there, its cards are blocked."""
    known = policy.in_force().matrix.environments
    granted = sorted({accounts.spelt_as_known(each, known) or each.strip() for each in typed})
    jsontext.check(granted, ("environments",))
    if not granted or not all(granted):
        raise invalid("environments", detail=_("Name at least one environment, and leave no name empty."))
    return granted


def _owner(typed: str | None) -> User | None:
    if typed is None:
        return None
    jsontext.check(typed, ("owner",))
    if owner := User.objects.filter(username=accounts.normal_username(typed)).first():
        return owner
    raise invalid("owner", detail=_("There is no person named '%(name)s'.") % {"name": typed})
