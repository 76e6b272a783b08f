"""The view model of a run's page: a table for each tool, and what the ticked rows come to."""

from collections import defaultdict
from collections.abc import Iterator, Set
from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal
from uuid import UUID

from django.utils.translation import gettext as _

from admission.accounts.sign_in import NotRecent
from admission.base import amounts
from admission.card.document import Effect
from admission.routing.budgets import Balance
from admission.state.lookup import Pot
from approvals.cards.run_cards import RunCards, Step
from approvals.core import policy
from approvals.display.comparison.table import Entry, Table, Total, compare
from approvals.display.wording import rules
from approvals.models import User
from approvals.web.cards.decision_bar import risks_in_words
from approvals.web.inbox.selection import Skipped
from approvals.web.runs import acknowledgement
from approvals.web.runs.entries import Entries


@dataclass(frozen=True)
class Section:
    tool: str
    table: Table
    ticked: int
    totals: list[Total]
    """Those of the ticked rows."""


class RunPage:
    def __init__(self, run: RunCards, viewer: User, sent: Set[str] | None = None) -> None:
        """`sent` has the ticks of a form. Only they stay ticked, so that no new or changed card slips in."""
        self._run, self._sent, self._entries = run, sent, Entries(viewer)
        self._effects: set[Effect] = set()
        self._balances: dict[Pot, Balance] = {}
        self._charges: dict[Pot, list[Decimal]] = defaultdict(list)
        self._without_action: dict[UUID, str] = {}
        self.ticked: set[str] = set()
        self.offered = 0
        self.alone: list[str] = []
        """The cards that have no tick box, each as its tick would name it."""
        self.needs_sign_in = False
        self.first_expiry: datetime | None = None

        # It is read first, so that a matrix which is published meanwhile voids the seal.
        version = policy.in_force().version
        self.waiting = run.waiting()
        sections = (self._section(tool, ids) for tool, ids in self.waiting.by_tool.items())
        self.sections = [each for each in sections if each.table.rows]
        listed = run.listed(self._without_action)
        self.questions = [Skipped(card, self._without_action[name]) for name, card in listed.items()]
        self.left_out = sorted((sent or set()) - self.ticked)
        self.risks = " ".join(risks_in_words(self._effects))
        self.seal = acknowledgement.seal(viewer, self.ticked, version, is_risky=bool(self.risks))

    @property
    def size(self) -> int:
        return self.offered + len(self.alone)

    @property
    def overruns(self) -> Iterator[str]:
        """Warns of each pot that has room for every ticked card, but not for all of them."""
        for pot, balance in self._balances.items():
            if (after := amounts.total([balance.use.used, *self._charges[pot]])) > balance.budget.max:
                text = _(
                    "Together they make %(total)s of the %(max)s that budget %(name)s allows. "
                    "Those beyond it will not run on this approval."
                )
                figures = {"total": rules.amount(after), "max": rules.amount(balance.budget.max)}
                yield text % (figures | {"name": balance.budget.name})

    def _section(self, tool: str, ids: list[UUID]) -> Section:
        before = set(self.ticked)
        table = compare(filter(None, map(self._entry, self._run.steps(ids))))
        ticked = self.ticked - before
        return Section(tool, table, len(ticked), table.totals_of(ticked) if ticked else [])

    def _entry(self, step: Step) -> Entry | None:
        entry, _comparison, refusal = self._entries.judged(step)
        state = step.may.case.state
        self.first_expiry = min(self.first_expiry or state.expires_at, state.expires_at)
        if refusal:
            self.alone.append(entry.key)
            self.needs_sign_in |= isinstance(refusal, NotRecent)
            if entry.body.action is None:
                self._without_action[step.card.id] = entry.refusal
                return None
            return entry
        self.offered += 1
        if self._sent is not None and entry.key not in self._sent:
            return replace(entry, ticked=False)
        self.ticked.add(entry.key)
        self._effects.update(state.requirements.effects)
        for balance in step.may.balances:
            self._balances[balance.pot] = balance
            self._charges[balance.pot].append(balance.charge.spent)
        return entry
