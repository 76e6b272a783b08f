"""The page that puts the tools which an agent called on trial into the catalogue of the admin's draft."""

from dataclasses import dataclass
from hashlib import sha256
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _

from admission.accounts.roles import Right
from admission.base.errors import Refusal, invalid
from admission.policy.matrix import Matrix
from approvals.matrices import trial_calls
from approvals.matrices.drafts import Candidate
from approvals.matrices.text import patching, yaml_writer
from approvals.matrices.trial_calls import Gap, Proposal
from approvals.models import Agent
from approvals.web.editor import common, items
from approvals.web.editor.fields import EFFECTS

_TOOLS_AT_ONCE = 50


@dataclass(frozen=True)
class Choice:
    """What the admin has chosen for one tool. No effect is offered as likely, since only the agent could say."""

    proposal: Proposal
    is_included: bool = True
    effect: str = ""

    @property
    def key(self) -> str:
        return _key(self.proposal.gap)

    @property
    def lacks_effect(self) -> bool:
        return self.is_included and self.proposal.gap.lacks_effect and self.effect not in dict(EFFECTS)

    @property
    def schema_text(self) -> str:
        return yaml_writer.member("args", self.proposal.schema, 0)

    @property
    def changes(self) -> dict[str, Any]:
        effect = {"effect": self.effect} if self.proposal.gap.lacks_effect else {}
        return effect | ({"args": self.proposal.schema} if self.proposal.schema else {})


@common.page(Right.ADMINISTER, (*common.READ, *common.WRITE))
@common.with_draft
def page(request: HttpRequest, draft: Candidate, drafted: Matrix, agent_id: int) -> HttpResponse:
    agent = get_object_or_404(Agent, pk=agent_id)
    gaps, included, error = trial_calls.gaps(agent, drafted), set(request.POST.getlist("include")), ""
    # Calls since the page was drawn may have changed the order, which must not cost a chosen tool its place.
    listed = sorted(gaps, key=lambda each: _key(each) not in included)[:_TOOLS_AT_ONCE]
    choices = [_choice(request, each, included) for each in trial_calls.proposals(agent, listed)]
    if request.method == "POST":
        try:
            _write(request, draft, drafted, [each for each in choices if each.is_included])
        except Refusal as refusal:
            error = common.error_text(refusal)
        else:
            messages.success(request, _("Saved in your draft. It is not in force until you publish it."))
            return redirect("matrix_review")
    context = {"agent": agent, "choices": choices, "unlisted": len(gaps) - len(listed), "error": error}
    context |= {"effects": EFFECTS, "most_calls": trial_calls.MOST_CALLS}
    return render(request, "insights/trial_draft.html", context, status=400 if error else 200)


def _key(gap: Gap) -> str:
    """Names a tool's fields. Its own name could hold line ends, which a browser would change."""
    return sha256(gap.tool.encode()).hexdigest()[:32]


def _choice(request: HttpRequest, proposal: Proposal, included: set[str]) -> Choice:
    if request.method != "POST":
        return Choice(proposal)
    key = _key(proposal.gap)
    return Choice(proposal, key in included, request.POST.get(f"effect_{key}", ""))


def _write(request: HttpRequest, draft: Candidate, drafted: Matrix, chosen: list[Choice]) -> None:
    if not chosen:
        raise invalid(detail=_("Tick at least one tool that your draft still lacks."))
    if any(each.lacks_effect for each in chosen):
        raise invalid(detail=_("Choose what each ticked tool does. Nothing was saved."))
    tree = patching.load(draft.source)
    for each in chosen:
        pattern = each.proposal.gap.pattern
        # An entry with a condition speaks of only some calls, so a tool that has no other gets a new one.
        place = next((at for at, entry in enumerate(drafted.tools.get(pattern, ())) if not entry.when), None)
        items.EntryItem(drafted, None if place is None else pattern, place or 0).write(tree, pattern, each.changes)
    common.save(request, draft, tree)
