"""Cards with every kind of life, through the real services."""

from itertools import count

import yaml

from admission import engine
from admission.card.document import Card
from admission.state.decision_input import Decision
from admission.state.requests import Observation, Preflight, Report
from approvals.accounts import agents
from approvals.cards import services, transitions
from tests.approvals.web.reading import visit

NOTES = {"name": "notes", "tools": ["note"], "route": "approval", "escalate": [{"after": "10m", "to": "on-call"}]}
RULES = [
    {"name": "reads", "tools": ["read"], "route": "auto"},
    {"name": "drops", "tools": ["drop"], "route": "block"},
    {"name": "payments", "tools": ["pay"], "route": "approval", "reviewers": "finance", "count": 2},
    {"name": "repeats", "tools": ["sync"], "route": "approval", "standing_for": "1h"},
    {"name": "grounded", "tools": ["claim"], "route": "approval", "require": ["evidence"]},
]


def matrix(notes=NOTES, *more):
    contract = {"effects": ["read_only", "reversible_write", "irreversible_write"], "require": []}
    tools = {
        name: {"effect": "reversible_write", "editable": ["*"]} for name in ("note", "sync", "drop", "claim", "odd")
    }
    return yaml.safe_dump(
        {
            "environments": {"default": contract, "checked": contract | {"verify": True}},
            "tools": tools | {"read": {"effect": "read_only"}, "pay": {"effect": "irreversible_write"}},
            "groups": ["finance", "on-call"],
            "defaults": {"expire_after": "2h"},
            "rules": [notes, *RULES, *more],
        }
    )


class Office:
    def __init__(self, site, clock):
        site.apply_matrix(matrix())
        self.site, self.clock, self._numbers = site, clock, count()
        self.bot, _token = agents.add_agent(None, "bot", ["default", "checked"])
        self.ada = site.add_user("ada", ["reviewers", "finance"], admin=True)
        self.lin = site.add_user("lin", ["finance"])
        self.admin = site.person("ada")

    def page(self, query=""):
        return visit(self.admin, f"/insights{query}")

    def body(self, tool="note", args=None, **fields):
        action = {"tool": tool, "args": args or {"number": next(self._numbers)}}
        return Card.parse({"environment": "default", "action": action, "editable": True} | fields)

    def submit(self, tool="note", args=None, **fields):
        return services.submit(self.bot, self.body(tool, args, **fields)).card

    def decide(self, card, verdict="approve", by=None, **fields):
        fields |= {"acknowledged": True} if verdict == "approve" else {"reason": "Because"}
        decision = Decision.parse({"decision": verdict, "digest": card.state.digest} | fields)
        return services.decide(card.id, by or self.ada, decision)

    def run(self, card, result="succeeded"):
        asked = {"attempt": "1", "digest": card.state.digest, "environment": card.environment}
        services.admit(card.id, Preflight(action=card.body.action, **asked), "")
        if result:
            services.report(card.id, Report.parse({"attempt": "1", "result": result}))
        return card

    def observe(self, card, effect):
        return services.observe(card.id, Observation.parse({"effect": effect, "summary": "Looked"}), self.ada)

    def went_well(self, times=3, tool="note", args=None, **fields):
        for _ in range(times):
            card = self.decide(self.submit(tool, args, **fields))
            self.run(card if card.status == "approved" else self.decide(card, by=self.lin))

    def later(self, card, duration):
        self.clock.advance(duration)
        return transitions.apply(card.id, engine.Tick()).card

    def checked(self):
        """It ran where a result needs a person's acceptance."""
        return self.observe(self.run(self.decide(self.submit(environment="checked"))), "happened")


TROUBLES = {
    "rejection": lambda o: o.decide(o.submit(), "reject"),
    "rejection, then success": lambda o: o.run(o.decide(services.revise(o.decide(o.submit(), "reject").id, o.body()))),
    "evidence request": lambda o: o.decide(o.submit(), "request_evidence", items=["The log"]),
    "takeover": lambda o: o.decide(o.submit(), "take_over"),
    "stop": lambda o: o.decide(o.decide(o.submit()), "stop"),
    "edit": lambda o: o.run(o.decide(o.submit(), args={"number": -1})),
    "failure": lambda o: o.run(o.decide(o.submit()), "failed"),
    "unknown effect": lambda o: o.run(o.decide(o.submit()), "unknown"),
    "unknown earlier effect": lambda o: o.submit(prior_effect="unknown"),
    "silence after a write": lambda o: o.later(o.run(o.decide(o.submit()), None), "61m"),
    "false success": lambda o: o.observe(o.run(o.decide(o.submit())), "not_happened"),
    "rejected result": lambda o: o.decide(o.checked(), "reject_result"),
    "feedback": lambda o: o.decide(o.run(o.decide(o.submit())), "feedback"),
}
NO_EVIDENCE = {
    "unanswered": lambda o: o.later(o.later(o.submit(), "11m"), "2h"),
    "never run": lambda o: o.later(o.decide(o.submit()), "61m"),
    "withdrawn": lambda o: services.withdraw(o.submit().id),
    "not executed": lambda o: o.run(o.decide(o.submit()), "not_executed"),
    "not yet accepted": lambda o: o.checked(),
    "not yet reported": lambda o: o.run(o.decide(o.submit()), None),
}
