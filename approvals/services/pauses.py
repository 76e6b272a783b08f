"""The stop switch."""

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from admission import jsontext
from admission.errors import invalid
from admission.lifecycle import Status
from admission.reasons import phrase
from admission.schema import nearest
from approvals.models import Agent, Author, Pause
from approvals.selectors import accounts, policy
from approvals.services import changes, locks


def pause(author: Author, reason: str, *, agent: str | None = None, environment: str | None = None) -> Pause:
    """With no filter, everything. Once this returns, no preflight that it covers can succeed."""
    reason = reason.strip()
    jsontext.check(reason, ("reason",))
    if not reason:
        raise invalid("reason", detail=_("Say why. Agents and reviewers will read it."))
    with locks.overtaking(), changes.changing():
        whose, where = _agent(agent), _environment(environment)
        _switch(whose, where).delete()
        changes.record("paused", author, agent=whose and whose.name, environment=where or None, reason=reason)
        return Pause.objects.create(
            agent=whose, environment=where, reason=reason, author=author, created_at=timezone.now()
        )


def resume(author: Author, *, agent: str | None = None, environment: str | None = None) -> bool:
    """Lifts only the switch with these very filters: another was set for reasons of its own. False if it was off."""
    with changes.changing():
        whose, where = _agent(agent), _environment(environment)
        lifted, _kinds = _switch(whose, where).delete()
        if lifted:
            changes.record("resumed", author, agent=whose and whose.name, environment=where or None)
            changes.route_open_cards_again(status=Status.BLOCKED)
        return bool(lifted)


def _switch(agent: Agent | None, environment: str) -> QuerySet[Pause]:
    return Pause.objects.filter(agent=agent, environment=environment)


def _agent(typed: str | None) -> Agent | None:
    if typed is None:
        return None
    return Agent.objects.get(name=_known("agent", typed, list(Agent.objects.values_list("name", flat=True))))


def _environment(typed: str | None) -> str:
    if typed is None:
        return ""
    # One that has left the matrix can still have its switch on.
    paused = Pause.objects.exclude(environment="").values_list("environment", flat=True)
    return _known("environment", typed, sorted({*policy.in_force().matrix.environments, *paused}))


def _known(field: str, typed: str, names: list[str]) -> str:
    """A misspelt name would stop nothing, and seem to."""
    if name := accounts.spelt_as_known(typed, names):
        return name
    hint = nearest(typed, names)
    raise invalid(field, detail=phrase("There is none named '%(name)s'.%(hint)s", name=typed, hint=hint))
