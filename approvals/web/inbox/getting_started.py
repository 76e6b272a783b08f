"""The getting-started page. It gives an admin a token for the example agent or their own, in commands to paste."""

from importlib.util import find_spec
from itertools import chain, count

from django import forms
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _

from admission.admin.changes import AddAgent
from admission.base.errors import Forbidden, Invalid
from approvals.accounts import agents
from approvals.core import policy
from approvals.display.wording.reasons import translated
from approvals.models import Agent, User
from approvals.operations import admin_changes
from approvals.web.accounts import signed_in
from approvals.web.admin import snippets
from approvals.web.admin.base import admins_only_page
from approvals.web.context import origin
from approvals.web.forms import Form

EXAMPLE_ENVIRONMENTS = ("dry-run", "test", "production")
FIRST_ENVIRONMENT = "default"


class AgentForm(Form):
    name = forms.CharField(
        label=_("The agent's name"),
        widget=forms.TextInput({"autocomplete": "off", "autocapitalize": "none", "placeholder": "notes-bot"}),
    )


def guide() -> dict[str, object]:
    """Returns the guide's template context. An admin's inbox shows the guide until the first card comes."""
    known = policy.in_force().matrix.environments
    return {
        "form": AgentForm(),
        "has_client": find_spec("secondkey_client") is not None,
        "example_lacks": [name for name in EXAMPLE_ENVIRONMENTS if name not in known],
        "agent_lacks": [] if FIRST_ENVIRONMENT in known else [FIRST_ENVIRONMENT],
    }


@admins_only_page
def page(request: HttpRequest) -> HttpResponse:
    user = signed_in(request)
    context, template = guide(), "inbox/start.html"
    if request.method == "POST":
        url = origin(request)
        part = "example" if "example" in request.POST else "agent"
        try:
            context |= _add_example(user, url) if part == "example" else _add_agent(user, url, request.POST)
        except Forbidden:
            raise PermissionDenied from None
        if request.headers.get("HX-Request"):
            template = f"inbox/guide.html#{part}"
    return render(request, template, {"guide": context})


def _add_example(admin: User, url: str) -> dict[str, object]:
    # A token cannot be shown again, so each run of the example gets an agent of its own.
    taken = {name.casefold() for agent in Agent.objects.all() for name in agent.names}
    name = next(name for name in chain(["example"], (f"example-{n}" for n in count(2))) if name not in taken)
    token, stored = agents.new_token()
    try:
        proposal = admin_changes.submit(admin, AddAgent(agent=name, environments=EXAMPLE_ENVIRONMENTS, token=stored))
    except Invalid as refusal:
        return {"example_errors": [translated(error.detail) for error in refusal.errors]}
    return {"example": snippets.example(url, token), "proposal": proposal}


def _add_agent(admin: User, url: str, data: QueryDict) -> dict[str, object]:
    form = AgentForm(data)
    if form.is_valid():
        name, (token, stored) = form.cleaned_data["name"], agents.new_token()
        change = AddAgent(agent=name, environments=(FIRST_ENVIRONMENT,), owner=admin.username, token=stored)
        try:
            proposal = admin_changes.submit(admin, change)
        except Invalid as refusal:
            form.refuse(refusal)
        else:
            commands = {"curl": snippets.curl(url, token), "python": snippets.python(url, token)}
            return {"agent": name, "proposal": proposal, "token": token, **commands}
    return {"form": form}
