"""A server in memory. It drives cases as the services do, and everything that it keeps passes through JSON."""

from contextlib import contextmanager
from datetime import UTC, datetime
from functools import lru_cache
from itertools import count, takewhile
from random import Random

import pytest

from admission.analysis import validation
from admission.base import jsontext
from admission.base.errors import Invalid, Refusal
from admission.base.times import parse_duration
from admission.card.document import Card
from admission.card.facts import HISTORY_PERIOD, OF_ANY_AGENT, Agent, EarlierCard, Facts, History, remembered
from admission.card.lifecycle import Act, Status
from admission.commands import decide, preflight, report, submit, tick
from admission.policy.matrix import Matrix
from admission.routing import conflicts, standing_approvals
from admission.state import guidance
from admission.state.card_state import CardState, RunResult
from admission.state.case import Case

START = datetime(2031, 3, 4, 9, 0, tzinfo=UTC)

OPEN_CONTRACT = {
    "effects": ["read_only", "reversible_write", "irreversible_write", "sensitive_write", "external", "unknown"],
    "targets": "*",
    "read_paths": "*",
    "write_paths": "*",
    "modes": ["argv", "shell", "terminal"],
    "sandbox": "full_access",
    "require": [],
}
TOOLS = {
    "read": {"effect": "read_only"},
    "edit": {"effect": "reversible_write", "editable": "n"},
    "drop": {"effect": "irreversible_write"},
}
AUTO = {"name": "easy", "route": "auto"}


def asks(name="ask", **keys):
    return {"name": name, "route": "approval", **keys}


def matrix(*rules, contract=OPEN_CONTRACT, tools=TOOLS, **more):
    groups = ["dba", "on-call"]
    document = {"environments": {"lab": contract, "live": contract}, "tools": tools, "groups": groups, "rules": rules}
    return _stored_matrix(jsontext.dumps(document | more))


@lru_cache(maxsize=256)
def _stored_matrix(text):
    return Matrix.parse(jsontext.loads_stored(jsontext.dumps(validation.read(text).plain())))


def sent(document, body):
    return document.parse(jsontext.loads(jsontext.dumps(body).encode()))


def body(tool="edit", args=None, targets=None, **fields):
    return {"action": {"tool": tool, "args": args}, "scope": {"targets": targets}, **fields}


@contextmanager
def refused(code, kind=Refusal):
    with pytest.raises(kind) as caught:
        yield caught
    assert caught.value.code == code, caught.value


@contextmanager
def invalid(pointer, cause=""):
    with pytest.raises(Invalid) as caught:
        yield caught
    assert any(each.pointer == pointer and cause in each.detail for each in caught.value.errors), caught.value


class World:
    def __init__(self, *rules, **more):
        self.now = START
        self.away = set()
        self.apply(*rules, **more)
        self.agents = {
            "bot": Agent("bot", frozenset({"lab"}), owner="olga"),
            "rival": Agent("rival", frozenset({"lab"})),
            "roamer": Agent("roamer", frozenset({"lab", "live"})),
        }
        self.members = {"reviewers": {"ada", "ben", "olga"}, "dba": {"dee", "dan"}, "on-call": {"oz"}}
        self.pauses = []
        self.tickets = []
        self.marks = []
        self.serial = count(1)

    def apply(self, *rules, **more):
        self.matrix = matrix(*rules, **more)
        self.standing = {}
        """Of those that have not ended: by id, the agent, the action and the terms."""

    def changed(self):
        """Call it after changing `members` or `pauses`."""
        facts = Facts(tuple(self.pauses), self.members)
        for name, (agent, _action, terms) in list(self.standing.items()):
            if standing_approvals.ended_by_change(terms, self.agents[agent], "lab", facts, same_matrix=True):
                del self.standing[name]

    def draw(self, digest):
        return Random(digest).random()

    def wait(self, duration):
        self.now += parse_duration(duration)

    def seen(self, id_="e1", ago=None, **fields):
        """An evidence item."""
        at = self.now - parse_duration(ago) if ago else self.now
        return {"id": id_, "summary": "Looked at it", "observed_at": at.isoformat(), **fields}

    def submit(self, *args, agent="bot", **fields):
        ticket = Ticket(self, f"card-{len(self.tickets) + 1}", agent, body(*args, **fields))
        case = submit.begin(sent(Card, ticket.body), self.agents[agent], self.matrix, self.now, self.digest())
        case.facts = self.facts(ticket, case)
        submit.route(case, Act.SUBMIT)
        self.tickets.append(ticket)
        ticket.store(case)
        return ticket

    def approved(self, *args, **fields):
        return self.submit(*args, **fields).approve("ada")

    def admitted(self, *args, **fields):
        ticket = self.submit(*args, **fields)
        if ticket.status is Status.REQUIRES_APPROVAL:
            ticket.approve("ada")
        ticket.preflight()
        return ticket

    def digest(self):
        return f"digest-{next(self.serial)}"

    def facts(self, ticket, case):
        others = [each for each in self.tickets if each is not ticket]
        conflict_key = conflicts.footprint_to_check(case)
        claims = [(claim, each.id) for each in others for claim in each.claims] if conflict_key else []
        blockers = [conflicts.blocker(conflict_key, claim, holder, self.now) for claim, holder in claims]
        earlier = remembered(
            (kind, said)
            for kind, action, agent, at, said in self.marks
            if action == case.card.fingerprint and self.now - at < HISTORY_PERIOD
            if agent == ticket.agent or kind in OF_ANY_AGENT
        )
        runs = [each for each in others if each.agent == ticket.agent and each.state.admission]
        results = [
            each.state.outcome.result
            for each in reversed(runs)
            if each.card.fingerprint == case.card.fingerprint and each.state.outcome
        ]
        automatic = [each.state for each in runs if not each.state.requirements.approvals]
        uses = {
            rule: sum(rule in s.requirements.auto_rules and self.now - s.admission.at < limit.per for s in automatic)
            for rule, limit in case.assessment.limits.items()
        }
        history = History(
            blockers=tuple(dict.fromkeys(filter(None, blockers))),
            earlier=earlier,
            failures=len(list(takewhile(lambda result: result is RunResult.FAILED, results))),
            uses=uses,
            draw=self.draw(case.state.digest),
        )
        members = {group: frozenset(names) for group, names in self.members.items()}
        own = [terms for *whose, terms in self.standing.values() if whose == [ticket.agent, case.card.fingerprint]]
        return Facts(tuple(self.pauses), members, history, tuple(own), frozenset(self.away))


class Ticket:
    """One stored card. `state` is as last stored; `status`, `codes` and `next` read it afresh."""

    def __init__(self, world, id_, agent, body):
        self.world, self.id, self.agent, self.body = world, id_, agent, body
        self.events = []

    def store(self, case, person=None, reason=""):
        self.card = Card.parse(jsontext.loads_stored(jsontext.dumps(case.card.plain())))
        self.state = CardState.model_validate_json(case.state.model_dump_json())
        assert self.state == case.state
        self.claims = conflicts.blocks_by(case)
        self.due = tick.next_due(case)
        self.message = guidance.message(self.state)
        self.events += case.events
        jsontext.dumps([event.data for event in case.events])
        said = EarlierCard(card=self.id, by=person, reason=reason)
        self.world.marks += [(kind, action, self.agent, case.now, said) for kind, action in case.marks]
        self._store_standing(case)

    def _store_standing(self, case):
        kept, ended = dict(self.world.standing), standing_approvals.ended_by_card(case)
        if case.given:
            kept[case.given.id] = self.agent, case.card.fingerprint, case.given.model_copy(update={"card": self.id})
        if case.state.standing and any(each.type == "admitted" for each in case.events):
            *whose, terms = kept[case.state.standing]
            kept[terms.id] = *whose, terms.model_copy(update={"used": terms.used + 1})
        self.world.standing = {name: each for name, each in kept.items() if each[1] not in ended}

    @contextmanager
    def case(self, person=None, reason=""):
        world, state = self.world, CardState.model_validate_json(self.state.model_dump_json())
        case = Case(self.card, state, world.agents[self.agent], world.matrix, world.now)
        case.facts = world.facts(self, case)
        tick.catch_up(case)
        try:
            yield case
        except Refusal:
            self.store(case, person, reason)
            raise
        self.store(case, person, reason)

    def read(self):
        with self.case():
            pass
        return self.state

    @property
    def status(self):
        return self.read().status

    @property
    def codes(self):
        return {each.code for each in self.read().reasons}

    @property
    def next(self):
        return guidance.next_step(self.read())

    @property
    def rules(self):
        return {each.rule for each in self.read().requirements.approvals}

    def reason(self, code):
        return next(each for each in self.read().reasons if each.code == code)

    def happened(self, type_):
        self.read()
        return [event.data for event in self.events if event.type == type_]

    def revise(self, **changes):
        card = sent(Card, self.body | changes)
        with self.case() as case:
            act = submit.revise(case, card, self.world.digest())
            case.facts = self.world.facts(self, case)
            submit.route(case, act)
        self.body |= changes
        return self

    def refresh(self):
        now = self.world.now.isoformat()
        return self.revise(evidence=[item | {"observed_at": now} for item in self.body["evidence"]])

    def withdraw(self):
        with self.case() as case:
            submit.withdraw(case)
        return self

    def decide(self, person, decision, **fields):
        parsed = sent(decide.Decision, {"decision": decision, "digest": self.state.digest, "reason": "Why"} | fields)
        with self.case(person, parsed.reason) as case:
            digest = self.world.digest() if parsed.args or parsed.standing else ""
            decide.decide(case, person, parsed, digest, lambda: setattr(case, "facts", self.world.facts(self, case)))
        if parsed.args:
            self.body |= {"action": self.body["action"] | {"args": parsed.args}}
        return self

    def approve(self, *people, **fields):
        for person in people:
            self.decide(person, "approve", **{"acknowledged": True} | fields)
        return self

    def preflight(self, **changes):
        """Returns whether it was a replay."""
        request = {name: self.body.get(name) for name in ("environment", "action", "execution")}
        request["evidence_versions"] = {item["id"]: item.get("version") for item in self.body.get("evidence", ())}
        parsed = sent(preflight.Preflight, request | {"attempt": "try-1", "digest": self.state.digest} | changes)
        with self.case() as case:
            return preflight.admit(case, parsed)

    def report(self, result, attempt="try-1"):
        with self.case() as case:
            report.report(case, sent(report.Report, {"attempt": attempt, "result": result}))
        return self

    def observe(self, effect, person=None, **fields):
        seen = {"effect": effect, "summary": "Looked", "evidence": [self.world.seen()]} | fields
        with self.case() as case:
            report.observe(case, sent(report.Observation, seen), person)
        return self
