"""No order of calls, clock jumps, group changes, pauses and matrix changes admits what `ledger` forbids.

For a longer search, with new seeds: ANY_ORDER_RUNS=3000 pytest tests/admission/test_any_order.py
"""

import os
from collections import Counter
from contextlib import contextmanager, suppress
from datetime import timedelta
from decimal import Decimal
from itertools import permutations
from random import Random

from admission.base.errors import Refusal
from admission.card.facts import Pause
from tests.admission import almanac
from tests.admission.ledger import DAY, HOUR, MINUTE, SCHEDULES, Ledger
from tests.admission.world import AUTO, OPEN_CONTRACT, START, World, asks

LONG_RUNS = int(os.environ.get("ANY_ORDER_RUNS", 0))
CONTRACT = OPEN_CONTRACT | {"targets": "db/*"}


def policy_of(*rules, budgets=()):
    return {"rules": rules, "budgets": budgets}


STANDING_POLICIES = [
    policy_of(asks(standing_for=HOUR)),
    policy_of(asks(standing_for=DAY, independent=True, valid_for=10 * MINUTE)),
    policy_of(asks(standing_for=HOUR), asks("data", reviewers="dba", standing_for=10 * MINUTE, tools="read")),
]
POLICIES = [
    policy_of(),
    policy_of(AUTO),
    policy_of(asks(count=2, valid_for=10 * MINUTE)),
    policy_of(asks(independent=True, max_evidence_age=5 * MINUTE)),
    policy_of(asks(reviewers="dba", escalate=[{"after": 10 * MINUTE, "to": "on-call"}], expire_after=30 * MINUTE)),
    # A timer could complete this quorum, if it let a vote for `data` count for `ask` too.
    policy_of(asks(escalate=[{"after": MINUTE, "to": "dba"}]), asks("data", reviewers="dba")),
    policy_of(AUTO | {"name": "rationed", "limit": {"count": 1, "per": HOUR}}),
    policy_of(AUTO | {"name": "sampled", "sample": 0.5}),
    *STANDING_POLICIES[:1],
    policy_of(AUTO, {"name": "never", "route": "block", "tools": "edit"}),
]

EACH = {"name": "each", "sum": "args.n", "by": "args.who", "max": 100, "per": DAY, "reviewers": "dba"}
ALL = {"name": "all", "sum": "args.n", "max": 200, "per": HOUR, "over": "block"}
CALENDAR = {"timezone": "Europe/Berlin"}
SMALL = AUTO | {"name": "small", "when": "args.n < 60", "effects": "irreversible_write", "within": ["each", "all"]}
MILD = AUTO | {"tools": "edit"}
BY_DAY_ONLY = {"name": "closed", "route": "block", "outside": "office"}
TO_ON_CALL = [{"outside": "office", "to": "on-call"}]
BUDGET_POLICIES = [
    policy_of(SMALL, MILD, budgets=[EACH, ALL]),
    policy_of(SMALL, MILD, budgets=[EACH | CALENDAR | {"per": "day", "count": 2}, ALL | {"when": "args.n > 30"}]),
    policy_of(SMALL, MILD, budgets=[EACH | {"reviewers": "on-call"}, ALL | CALENDAR | {"per": "week", "max": 150}]),
    policy_of(AUTO | {"within": ["all"]}, budgets=[{"name": "all", "max": 2, "per": "month"} | CALENDAR]),
    policy_of(asks(standing_for=HOUR), budgets=[EACH | {"reviewers": "reviewers", "max": 90}]),
    # The rule has the budget's name, and its escalation must not open the budget to `on-call`.
    policy_of(asks("each", escalate=[{"after": MINUTE, "to": "on-call"}]), budgets=[EACH, ALL]),
    policy_of(asks(), budgets=[EACH | {"escalate": TO_ON_CALL, "independent": True}]),
]
HOUR_POLICIES = [
    policy_of(AUTO | {"during": "office"}),
    policy_of(AUTO | {"outside": "night"}, BY_DAY_ONLY | {"when": "args.n > 30"}),
    policy_of(SMALL | {"during": "office"}, MILD, BY_DAY_ONLY, budgets=[EACH, ALL]),
    policy_of(asks(), {"name": "backup", "route": "block", "during": "night"}),
    policy_of(asks(reviewers="dba", escalate=TO_ON_CALL)),
    policy_of(asks(count=2, escalate=[{"after": 10 * MINUTE, "outside": "night", "to": "dba"}])),
]
# In UTC: shortly before the office opens or closes, midnight, a month's and a week's end, and each clock change.
STARTS = ["2031-03-06 07:50", "2031-03-04 16:50", "2031-03-04 22:50", "2031-03-07 16:00", "2031-03-31 21:50"]
STARTS += ["2031-03-09 22:50", "2031-03-30 00:50", "2031-03-30 21:50", "2031-10-26 00:20", "2031-10-26 22:50"]
AMOUNTS = [45] * 8 + [10, 55, 55, 100, 0, Decimal("0.1"), Decimal("54.9"), 300, -45, "45", None]
CUSTOMERS = [7] * 5 + ["7", "007", "Ann", " ann", " ", None]
ACTIONS = [
    ({"tool": "edit", "args": {"n": 1}}, "db/a"),
    ({"tool": "edit", "args": {"n": 2}}, "db/a"),
    ({"tool": "drop", "args": {"n": 1}}, "db/b"),
    ({"tool": "read", "args": {"n": 1}}, "db/a"),
]
EXTRAS = [{"unknowns": "Load"}, {"requested_by": "ada"}, {"prior_effect": "unknown"}, {"version": "v2"}]
VARIATIONS = [{}] * 8 + EXTRAS + [{"targets": "db/c"}]
OUTSIDE = {"action": {"tool": "read", "args": {"n": 3}}, "targets": "vault/key"}
DECISIONS = [
    ("reject", {}),
    ("stop", {}),
    ("request_evidence", {"items": "More"}),
    ("take_over", {}),
    ("finish_takeover", {"result": "handed_back"}),
    ("finish_takeover", {"result": "done"}),
    ("finish_takeover", {"result": "abandoned"}),
]
TAMPERINGS = [
    {"action": {"tool": "edit", "args": {"n": "1"}}},
    {"action": {"tool": "other", "args": {"n": 1}}},
    {"environment": "live"},
    {"targets": "db/other"},
    {"digest": "digest-1"},
    {"evidence_versions": {"e1": "moved"}},
    {"attempt": "try-2"},
]
PEOPLE = ["ada", "olga", "dee", "oz", "ben", "dan"]

# Counted back from the newest, so that calls gather on a few cards and take them far.
CARDS = [0, 0, 0, 0, 1, 1, 2]
# How far a new card is helped along at once. Random calls alone seldom get one admitted.
PROGRESS = (
    ["approved"] * 4 + ["submitted"] * 3 + ["edited"] * 3 + ["standing"] * 3 + ["admitted", "unknown", "succeeded"]
)
BODIES = [
    {"action": action, "targets": target, "version": "v1"} | extra
    for action, target in ACTIONS[:1] + ACTIONS
    for extra in [{}] * 12 + EXTRAS + [OUTSIDE]
]
STEPS, LIMIT_STEPS = [], []


def step(weight, among=STEPS, **choices):
    """Makes a method one of the things that can happen, with a list to choose from for each argument."""

    def register(method):
        among.extend([(method, choices)] * weight)
        return method

    return register


class AnyOrder:
    """Makes each call on the world, and tells the ledger of those that were accepted."""

    policies, steps = POLICIES, STEPS

    def __init__(self, tally, seed):
        self.tally, self.random = tally, Random(seed)
        self.cards = []
        policy = self.random.choice(self.policies)
        self.story = [f"seed {seed}", f"matrix {policy}"]
        self.world = World()
        self.ledger = Ledger(policy, self.world.members)
        self.change_matrix(policy)

    def go(self, steps):
        self._take(AnyOrder.submit, {"agent": ["bot"], "body": BODIES, "progress": PROGRESS})
        for _ in range(steps):
            self.nothing_forbidden_would_be_admitted()
            self._take(*self.random.choice(self.steps))
        self.nothing_forbidden_would_be_admitted()

    def _take(self, method, choices):
        arguments = {name: self.random.choice(options) for name, options in choices.items()}
        self.story.append(f"{method.__name__} {arguments}")
        getattr(self, method.__name__)(**arguments)

    # The agent

    @step(3, agent=["bot", "bot", "rival"], body=BODIES, progress=PROGRESS)
    def submit(self, agent, body, progress):
        sent = self._sent(body)
        ticket = self.world.submit(agent=agent, attempt=self.random.choice([None, None, "try-1"]), **sent)
        entry = self.ledger.submitted(agent, self.world.agents[agent].owner, body, ticket.state.digest)
        self.cards.insert(0, (ticket, entry))
        self._check_new(ticket, entry)
        self._take_note(ticket, entry)
        if ticket.state.admission:
            self._judge(ticket, entry, self._request(entry), replayed=False)
            self.ledger.admitted(entry, self._request(entry))
            self.tally[f"{entry.ground} at submission"] += 1
        assert bool(ticket.answer and ticket.answer.allowed) == bool(ticket.state.admission)
        assert ticket.state.status != "approved" or self.ledger.is_covered(entry), "approved without a person"
        self._help_along(progress)

    def _help_along(self, progress):
        if progress == "standing":
            self.give_standing(0, "ada", 10 * MINUTE, self.random.choice([2, 3, 9]))
        if progress == "edited":
            self.edit(0, self.random.choice(["ada", "dee"]), self.random.choice([2, 3]))
        if progress != "submitted":
            self.gather_votes(0, self.random.sample(PEOPLE, len(PEOPLE)))
        if progress not in ("submitted", "approved", "edited", "standing"):
            self.run(0, None if progress == "admitted" else progress)

    @step(5, card=CARDS, extra=VARIATIONS, progress=["submitted", "succeeded"])
    def repeat(self, card, extra, progress):
        _ticket, entry = self._card(card)
        self.submit(self.random.choice([entry.agent] * 5 + ["rival"]), entry.body | extra, "submitted")
        if progress != "submitted":
            self.run(0, progress)

    @step(2, card=CARDS, attempt=["try-1", "try-1", "try-2"])
    def resubmit(self, card, attempt):
        with self._call(card) as (ticket, entry):
            if ticket.resubmit(attempt).allowed:
                assert ticket.first.action.plain() == entry.action, "allowed another action than the admitted one"
                self._judge(ticket, entry, self._request(entry) | {"attempt": attempt}, replayed=True)
            assert bool(ticket.state.admission) == bool(entry.admission), "admitted by a repeated submission"

    @step(2, card=CARDS, body=[None] * len(BODIES) + BODIES, answers=[False, True])
    def revise(self, card, body, answers):
        with self._call(card) as (ticket, entry):
            restarts = self._status_seen(ticket) in ("approved", "rejected", "expired")
            body = body or entry.body
            asked = {f"r{n + 1}": "Gone" for n in range(entry.requests if answers else 0)}
            # New words, since new dates alone would make it a refresh.
            ticket.revise(**self._sent(body), unavailable=asked, intent=f"Take {ticket.state.revision}")
            assert ticket.state.digest != entry.digest
            self.ledger.revised(entry, body, ticket.state.digest, restarts)
            entry.answered = max(entry.answered, len(asked))

    @step(2, card=CARDS)
    def refresh(self, card):
        self.pass_time(1)
        with self._call(card, may_approve=True) as (ticket, entry):
            if self._status_seen(ticket) not in ("rejected", "expired"):
                ticket.refresh()
                self.ledger.refreshed(entry)

    @step(1, card=CARDS)
    def withdraw(self, card):
        with self._call(card) as (ticket, entry):
            ticket.withdraw()
            entry.ended = True

    @step(4, card=CARDS, tampering=[{}] * 5 + TAMPERINGS)
    def preflight(self, card, tampering):
        with self._call(card) as (ticket, entry):
            request = self._request(entry) | tampering
            try:
                is_new = self._judged_preflight(ticket, entry, request)
            except Refusal as refusal:
                if (
                    refusal.code == "approval_evidence_mismatch"
                    and "evidence_versions" in tampering
                    and (request["digest"] == ticket.state.digest)
                ):
                    self.ledger.evidence_changed(entry)
                raise
            if is_new:
                self.ledger.admitted(entry, request)
                self.tally[entry.ground] += 1

    @step(1, card=CARDS, result=[None, "unknown", "succeeded", "failed", "not_executed"])
    def run(self, card, result):
        """Preflights as asked, so that what follows an admission is reached often."""
        self.preflight(card, {})
        if result:
            self.report(card, result)

    @step(1, card=CARDS, result=["unknown", "succeeded", "failed", "not_executed"])
    def report(self, card, result):
        with self._call(card) as (ticket, entry):
            ticket.report(result)
            self.ledger.reported(entry, result)

    @step(1, card=CARDS, effect=["happened", "not_happened", "still_unknown"], person=[None, "ada", "dee"])
    def observe(self, card, effect, person):
        with self._call(card) as (ticket, entry):
            ticket.observe(effect, person)
            self.ledger.observed(entry, effect, person)

    # People

    @step(3, card=CARDS, person=PEOPLE, fields=[{}, {}, {"valid_for": MINUTE}, {"digest": "digest-1"}])
    def approve(self, card, person, fields):
        with self._call(card, may_approve=True) as (ticket, entry):
            shown = self._shown_over(ticket)
            ticket.approve(person, **fields)
            assert fields.get("digest", entry.digest) == entry.digest, "a vote on a revision that was not seen"
            self.ledger.decided(entry, person, "approve", shown | fields)

    @step(2, card=CARDS, person=["ada", "ada", "olga", "dee"], lasts=[MINUTE, HOUR, DAY], uses=[1, 2, 3])
    def give_standing(self, card, person, lasts, uses):
        with self._call(card) as (ticket, entry):
            ticket.approve(person, standing={"for": lasts, "uses": uses})
            self.ledger.gave_standing(entry, person, ticket.state.standing, {"for": lasts, "uses": uses})
            self.tally["standing given"] += 1

    @step(1)
    def revoke(self):
        self.world.standing, self.ledger.standing = {}, {}

    @step(2, card=CARDS, person=["ada", "ada", "ben", "dee"], n=[1, 2, 3])
    def edit(self, card, person, n):
        with self._call(card, may_approve=True) as (ticket, entry):
            args, shown = entry.action["args"] | {"n": n}, self._shown_over(ticket)
            ticket.approve(person, args=args)
            if entry.action["args"] != args:
                assert entry.action["tool"] == "edit", "edited although the catalogue does not allow it"
                self.ledger.edited(entry, person, args, ticket.state.digest)
                self.tally["edit"] += 1
            self.ledger.decided(entry, person, "approve", shown)

    @step(2, card=CARDS, people=list(permutations(PEOPLE)))
    def gather_votes(self, card, people):
        ticket, _entry = self._card(card)
        for person in [people[0], *people]:  # The first of them tries twice.
            if ticket.state.status == "requires_approval":
                self.approve(card, person, {})

    @step(3, card=CARDS, person=["ada", "ada", "dee"], choice=DECISIONS)
    def decide(self, card, person, choice):
        decision, fields = choice
        with self._call(card) as (ticket, entry):
            ticket.decide(person, decision, **fields)
            self.ledger.decided(entry, person, decision, fields)
            self.tally[decision] += 1

    @step(1, card=CARDS, result=["handed_back"] * 4 + ["done"], refreshes=[False, True, True, True])
    def take_over_and_finish(self, card, result, refreshes):
        self.decide(card, "ada", ("take_over", {}))
        self.decide(card, "ada", ("finish_takeover", {"result": result}))
        if refreshes:
            self.refresh(card)

    # Everything around them

    @step(4, seconds=[1, MINUTE, MINUTE + 1, 6 * MINUTE, 10 * MINUTE, 30 * MINUTE, HOUR, DAY])
    def pass_time(self, seconds):
        self.world.wait(seconds)
        self.ledger.now += seconds

    @step(1, card=CARDS)
    def sweep(self, card):
        with self._call(card) as (ticket, _entry):
            ticket.read()

    @step(2, group=["reviewers", "reviewers", "dba"], person=PEOPLE[:3])
    def join_or_leave(self, group, person):
        self.world.members[group] ^= {person}
        self._changed()

    @step(1, switch=[None, None, None, (None, None), ("bot", None), (None, "lab"), (None, "live")])
    def pause_or_resume(self, switch):
        self.ledger.paused = {switch} if switch else set()
        self.world.pauses = [Pause(*each, reason="Drill") for each in self.ledger.paused]
        self._changed()

    def _changed(self):
        self.world.changed()
        self.ledger.changed()

    @step(2, policy=POLICIES)
    def change_matrix(self, policy):
        self.world.apply(*policy["rules"], budgets=policy["budgets"], schedules=SCHEDULES, contract=CONTRACT)
        self.ledger.policy, self.ledger.standing = policy, {}

    def nothing_forbidden_would_be_admitted(self):
        """Tries a preflight after every step and undoes it, so that no fault waits for a lucky draw."""
        for card, (ticket, entry) in enumerate(self.cards[:3]):
            with self._undone(ticket, entry), self._call(card):
                self._judged_preflight(ticket, entry, self._request(entry))
                self.tally["judged"] += 1

    def _judged_preflight(self, ticket, entry, request):
        return self._judge(ticket, entry, request, ticket.preflight(**request))

    def _judge(self, ticket, entry, request, replayed):
        """Fails if the ledger forbids this admission. Returns whether it is a new one."""
        entry.cites, entry.on_trial = ticket.state.standing, ticket.state.on_trial
        entry.draw = self.world.draw(entry.digest)
        if replayed:
            assert self.ledger.may_replay(entry, request), "admitted twice"
            return False
        assert self.ledger.objections(entry, request) == []
        assert not entry.cites or self.ledger.is_covered(entry), "admitted under a standing approval that is over"
        return True

    @contextmanager
    def _call(self, card, may_approve=False):
        """Any call may be refused. Only a vote, a refresh or a standing approval may leave a card newly approved."""
        ticket, entry = self._card(card)
        was_approved, accepted = ticket.state.status == "approved", False
        self.ledger.caught_up(entry)
        if ticket.state.is_open:
            self.ledger.routed(entry)
        with suppress(Refusal):
            yield ticket, entry
            accepted = True
        self._take_note(ticket, entry)
        if ticket.state.status == "approved" and entry.cites:
            assert self.ledger.is_covered(entry), "approved under a standing approval that does not cover it"
        elif ticket.state.status == "approved":
            assert was_approved or (may_approve and accepted), "approved without a person"
            assert self.ledger.has_votes(entry), "approved without its approvals"

    def _take_note(self, ticket, entry):
        entry.cites = ticket.state.standing
        self.ledger.saw(entry, ticket.state.status, {each.code for each in ticket.state.reasons}, ticket.state.on_trial)
        assert ticket.due is None or ticket.due > self.world.now, "due for ever"
        if ticket.state.has_reason("spot_check"):
            self.tally["spot check"] += not entry.seen_drawn
            self.ledger.saw_spot_check(entry)

    @contextmanager
    def _undone(self, ticket, entry):
        drawn = [*self.ledger.drawn]
        # A read or a preflight replaces their lists, and changes none in place.
        before = [(each, vars(each).copy()) for each in (ticket, self.world, entry)]
        yield
        for each, fields in before:
            vars(each).update(fields)
        self.ledger.drawn = drawn

    def _shown_over(self, ticket):
        """What a person who has the card's last answer before them knows."""
        return {"over_budgets": [each.budget for each in ticket.state.reasons if each.code == "over_budget"]}

    def _check_new(self, ticket, entry):
        """A new card's sums and hours must be exactly the ledger's, so that nobody is asked or blocked for nothing."""
        if ticket.state.on_trial:
            return
        over = {each.budget: each for each in ticket.state.reasons if each.code == "over_budget"}
        assert over.keys() == {each["name"] for each in entry.overruns}
        for budget in (each for each in entry.overruns if over[each["name"]].until):
            room_at = self._seconds(over[budget["name"]].until)
            assert [self.ledger.has_room(entry, budget, at) for at in (room_at - 1, room_at)] == [False, True]
            self.tally["told of room"] += 1
        assert bool(ticket.state.hour_blocks) == self.ledger.is_blocked_at(entry, self.ledger.now)
        for block in ticket.state.hour_blocks:
            ahead = almanac.moments(self.ledger.now, self.ledger.now + 4 * DAY)
            assert self._seconds(block.until) == next(at for at in ahead if not self.ledger.is_blocked_at(entry, at))
            self.tally["blocked by the hour"] += 1

    def _seconds(self, moment):
        return (moment - START) // timedelta(seconds=1)

    def _card(self, card):
        return self.cards[card % len(self.cards)]

    def _status_seen(self, ticket):
        was_approved = ticket.state.status == "approved"
        status = ticket.status
        assert was_approved or ticket.state.standing or status != "approved", "approved by a read"
        return status

    def _sent(self, body):
        return {
            "action": body["action"],
            "editable": True,
            "scope": {"targets": body["targets"]},
            "evidence": [self.world.seen(version=body["version"])],
            **{name: body.get(name) for name in ("unknowns", "requested_by", "prior_effect", "environment")},
        }

    def _request(self, entry):
        return {
            "attempt": "try-1",
            "digest": entry.digest,
            "environment": entry.environment,
            "action": entry.action,
            "targets": entry.target,
            "evidence_versions": {"e1": entry.body["version"]},
        }


class UnderStandingApproval(AnyOrder):
    """Keeps one in force, and repeats its action after every step."""

    policies, body = STANDING_POLICIES, BODIES[0]

    def _take(self, method, choices):
        super()._take(method, choices)
        if not self.ledger.standing:
            action = {"tool": self.random.choice(["edit", "read"]), "args": {"n": 10 + len(self.cards)}}
            self.body = {"action": action, "targets": f"db/{len(self.cards)}", "version": "v1"}
            self.submit("bot", self.body, "standing")
        if self.random.random() < 0.2:
            self.random.choice([self._pause_briefly, self._leave_briefly, self._stop_a_rival])()
        self.submit("bot", self.body | self.random.choice(VARIATIONS), "submitted")
        if self.random.random() < 0.7:
            self.run(0, "succeeded")

    def _pause_briefly(self):
        self.pause_or_resume(("bot", None))
        self.pause_or_resume(None)

    def _leave_briefly(self):
        self.join_or_leave("reviewers", "ada")
        self.join_or_leave("reviewers", "ada")

    def _stop_a_rival(self):
        self.submit("rival", self.body, "submitted")
        self.decide(0, "ada", ("stop", {}))


class UnderBudgets(AnyOrder):
    """Spends from a few small pots, at times just before a window or a schedule ends."""

    policies = BUDGET_POLICIES

    @property
    def steps(self):
        return STEPS + LIMIT_STEPS

    def go(self, steps):
        self.pass_time(almanac.seconds_at(self.random.choice(STARTS)))
        self.spend("bot", "succeeded")
        super().go(steps)

    def _take(self, method, choices):
        for name, options in {"policy": self.policies, "body": [self._body()], "n": [10, 45, 100]}.items():
            choices = choices | {name: options} if name in choices else choices
        super()._take(method, choices)
        self.a_read_leaves_nothing_to_do()

    def _body(self, tools=("drop", "drop", "edit")):
        order, choose = len(self.cards), self.random.choice
        args = {"order": order, "n": choose(AMOUNTS), "who": choose(CUSTOMERS)}
        action = {"tool": choose(tools), "args": {k: v for k, v in args.items() if v is not None}}
        body = {"action": action, "targets": f"db/{order}", "version": "v1"}
        return body | choose([{}] * 30 + EXTRAS + [{"environment": "live", "targets": "db/live"}, OUTSIDE])

    @step(12, LIMIT_STEPS, agent=["bot", "rival"], progress=["submitted", "approved", "admitted"] + ["succeeded"] * 3)
    def spend(self, agent, progress):
        self.submit(agent, self._body(), progress)

    @step(4, LIMIT_STEPS, person=PEOPLE, fields=[{}, {"over_budgets": []}], is_read=[False, True])
    def be_overtaken(self, person, fields, is_read):
        """Another card takes the room while this one waits or is approved."""
        body = self._body()
        self.submit("bot", body, self.random.choice(["submitted", "approved"]))
        args = body["action"]["args"] | {"order": -len(self.cards)}
        self.submit("rival", body | {"action": body["action"] | {"args": args}}, "succeeded")
        if is_read:
            self.sweep(1)
        self.approve(1, person, fields)

    @step(3, LIMIT_STEPS, person=[None, "ada", "dee"], result=[None, "succeeded", "failed", "unknown"])
    def deny_that_it_happened(self, person, result):
        self.spend("bot", "admitted")
        self.observe(0, "not_happened", person)
        self.tally["given back"] += self._card(0)[1].given_back
        if result:
            self.report(0, result)

    @step(3, LIMIT_STEPS, agent=["bot", "rival"])
    def do_again(self, agent):
        self.submit(agent, self._card(0)[1].body, "submitted")

    @step(2, LIMIT_STEPS, person=["ada", "dee"], n=[10, 100])
    def edit_the_amount(self, person, n):
        self.submit("bot", self._body(["edit"]), "submitted")
        self.edit(0, person, n)
        self.gather_votes(0, PEOPLE)

    @step(2, LIMIT_STEPS)
    def use_a_standing_approval(self):
        self.submit("bot", self._body(["edit"]), "standing")
        for _ in range(2):
            self.run(0, "succeeded")
            self.do_again("bot")

    @step(2, LIMIT_STEPS, is_asked_meanwhile=[False, True])
    def do_by_hand(self, is_asked_meanwhile):
        self.spend("rival", "submitted")
        self.decide(0, "ada", ("take_over", {}))
        if is_asked_meanwhile:
            self.do_again("bot")
        self.decide(int(is_asked_meanwhile), "ada", ("finish_takeover", {"result": "done"}))
        self.do_again("bot")

    @step(6, LIMIT_STEPS, early=[0, 0, 1])
    def wait_for_the_half_hour(self, early):
        self.pass_time(-(self.ledger.now + early) % almanac.HALF_HOUR or almanac.HALF_HOUR)

    def a_read_leaves_nothing_to_do(self):
        ticket, entry = self._card(0)
        with self._undone(ticket, entry):
            self.sweep(0)
            state, events = ticket.state, ticket.events
            assert (ticket.read(), ticket.events) == (state, events), "a second read changes the card"
            if state.status == "requires_approval" and not state.votes:
                reached = {each["to"] for each in ticket.happened("escalated")}
                assert self.ledger.must_have_escalated(entry) <= reached

    def _judge(self, ticket, entry, request, replayed):
        is_new = super()._judge(ticket, entry, request, replayed)
        self.tally["beyond a budget"] += is_new and bool(entry.overruns) and not entry.on_trial
        self.tally["unasked, within budgets"] += entry.action["tool"] == "drop" and self.ledger.is_automatic(entry)
        return is_new


class UnderHours(UnderBudgets):
    policies = HOUR_POLICIES


class OnTrial(UnderBudgets):
    """Keeps starting and ending a trial of one agent, beside another that has none."""

    policies = BUDGET_POLICIES[:3] + HOUR_POLICIES[1:4] + POLICIES[-1:]

    def _take(self, method, choices):
        if self.random.random() < 0.3:
            lasts = self.random.choice([None, MINUTE, HOUR, 2 * DAY, 2 * DAY])
            self.story.append(f"trial {lasts}")
            self.world.put_on_trial(lasts)
            self.ledger.trials["bot"] = self.ledger.now + (lasts or 0)
        super()._take(method, choices)


def search(kind, runs):
    tally, first = Counter(), Random().getrandbits(48) if LONG_RUNS else 0
    for seed in range(first, first + runs):
        machine = kind(tally, seed)
        try:
            machine.go(steps=25)
        except Exception as failure:
            failure.add_note("\n".join(machine.story))
            raise
    return tally


def test_no_standing_approval_admits_more_than_its_uses_or_anything_after_its_end():
    runs = LONG_RUNS or 12
    tally = search(UnderStandingApproval, runs)
    assert tally["standing"] >= runs, tally
    assert tally["standing at submission"] >= runs / 2, tally


def test_no_order_of_events_admits_an_action_without_its_approvals_or_twice():
    runs = LONG_RUNS or 60
    tally = search(AnyOrder, runs)

    # A search that admits nothing proves nothing.
    assert tally["judged"] >= 3 * runs, tally
    assert tally["votes"] >= runs / 5, tally
    assert tally["automatic"] >= runs / 25, tally
    assert tally["automatic at submission"] >= runs / 25, tally
    assert tally["spot check"] >= runs / 25, tally
    assert tally["edit"] >= runs / 10, tally
    assert tally["finish_takeover"] >= runs / 25, tally
    assert tally["reject"] + tally["stop"] + tally["request_evidence"] >= runs / 50, tally


def test_no_order_of_events_goes_beyond_a_budget_without_its_reviewers():
    runs = LONG_RUNS or 8
    tally = search(UnderBudgets, runs)
    assert tally["beyond a budget"] >= runs, tally
    assert tally["unasked, within budgets"] >= runs / 5, tally
    assert tally["given back"] >= runs / 10, tally
    assert tally["told of room"] >= runs / 10, tally


def test_no_order_of_events_admits_an_action_outside_its_hours():
    runs = LONG_RUNS or 5
    tally = search(UnderHours, runs)
    assert tally["blocked by the hour"] >= runs, tally
    assert tally["judged"] >= 3 * runs, tally


def test_no_trial_lifts_more_than_the_matrix_or_outlasts_its_end():
    runs = LONG_RUNS or 5
    tally = search(OnTrial, runs)
    assert tally["trial"] + tally["trial at submission"] >= runs, tally
