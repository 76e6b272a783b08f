"""The oracle of the state machine: a record of who did what, and what that record forbids.

It imports nothing from `admission` and reads only plain bodies and policies. It states what an admission needs at
the least, so it never objects to a refusal. Only its sums and hours are exact. Times and durations are seconds.

A new kind of approval is one more method in `Ledger.grounds`. A new prohibition is one more line in `objections`.
"""

from dataclasses import dataclass, field
from fractions import Fraction

from tests.admission import almanac

MINUTE, HOUR, DAY = 60, 3600, 86400
DEFAULTS = {
    "reviewers": "reviewers",
    "count": 1,
    "independent": False,
    "escalate": [],
    "expire_after": DAY,
    "valid_for": HOUR,
    "max_evidence_age": DAY,
    "standing_for": 0,
}
EFFECTS = {"read": "read_only", "edit": "reversible_write", "drop": "irreversible_write"}
SCHEDULES = {
    "office": {"timezone": "Europe/Berlin", "hours": ["Mon-Fri 09:00-18:00"], "except": ["2031-03-05"]},
    # It crosses midnight, and ends within the hour that a clock change skips or repeats.
    "night": {"timezone": "Europe/Berlin", "hours": ["Mon-Sun 22:00-02:30"]},
}


@dataclass
class Approval:
    by: str
    groups: set
    at: int
    valid_for: int
    shown_over: set
    """The budgets that its author saw the card go beyond."""


@dataclass
class Standing:
    by: str
    agent: str
    body: dict
    until: int
    uses_left: int
    rules: list


@dataclass
class Entry:
    """One card."""

    agent: str
    owner: str | None
    started: int
    body: dict = field(default_factory=dict)
    digest: str = ""
    evidence_at: int = 0
    policies: list = field(default_factory=list)
    """Each policy that this revision was routed under: its `rules`, and any `budgets`."""
    overruns: list = field(default_factory=list)
    """Each budget that this revision went beyond when it was routed."""
    needs_a_person: bool = False
    """This revision was seen to wait for people, a takeover or an unknown effect."""
    arrived_on_trial: bool = False
    on_trial: bool = False
    """Whether the card last said that it is."""
    spent: dict = field(default_factory=dict)
    """The amount of its admission, by budget and pot."""
    given_back: bool = False
    fell_silent: bool = False
    approvals: list = field(default_factory=list)
    editors: set = field(default_factory=set)
    ended: bool = False
    owes_revision: bool = False
    requests: int = 0
    answered: int = 0
    taken_at: int | None = None
    time_taken_over: int = 0
    declared: list = field(default_factory=list)
    doubted_targets: set = field(default_factory=set)
    admission: dict | None = None
    admitted_at: int = 0
    admitted_under: tuple = ()
    ground: str | None = None
    reported: bool = False
    seen_to_happen: bool = False
    looked_at: int = -1
    cites: str | None = None
    """The standing approval that the card last said it relies on."""
    draw: float = 1
    seen_drawn: bool = False
    left: int | None = None
    """The fact `left` that the card shows, if it has looked one up."""

    @property
    def action(self):
        return self.body["action"]

    @property
    def target(self):
        return self.body["targets"]

    @property
    def writing(self):
        return self.action["tool"] != "read"

    @property
    def in_contract(self):
        return self.target.startswith("db/")

    @property
    def environment(self):
        return self.body.get("environment", "lab")

    @property
    def number(self):
        """The argument `n`, if it is a number."""
        n = self.action["args"].get("n")
        return None if n is None or isinstance(n, str) else Fraction(n)

    def meets(self, condition):
        """Reads a condition such as `args.n < 50` or `facts.thing.left < 50`. It gives None if that fails."""
        if condition is None:
            return True
        name, operator, bound = condition.split()
        value = self.number if name == "args.n" else self.left
        return None if value is None else value < int(bound) if operator == "<" else value > int(bound)

    def amount_in(self, budget):
        """What `sum: args.n` gives, or None if it cannot be read."""
        if "sum" not in budget:
            return 1
        return self.number if self.number is not None and self.number >= 0 else None

    def pot_in(self, budget):
        """What `by: args.who` gives, or None if it cannot be read."""
        if "by" not in budget:
            return "everything"
        who = self.action["args"].get("who")
        return None if who is None else str(who).strip().lower().lstrip("0") or None


class Ledger:
    new_entry = Entry

    def __init__(self, policy, members):
        self.now = 0
        self.policy = policy
        self.members = members
        self.paused = set()
        self.entries = []
        self.objected = []
        """The agent, action and time of each rejection, stop, evidence request and takeover."""

        self.standing = {}
        self.drawn = []
        """The agent, action and time of each spot check that an agent has seen, and that nobody has passed."""
        self.done_by_hand = []
        """The action and time of each takeover that ended so."""
        self.trials = {}
        """When each agent's trial ends."""

    # What happened

    def gave_standing(self, entry, person, name, terms):
        assert entry.action["tool"] != "drop", "a standing approval for what cannot be undone"
        assert all(terms["for"] <= rule["standing_for"] and rule["count"] == 1 for rule in self.asking(entry))
        until = self.now + terms["for"]
        self.standing[name] = Standing(person, entry.agent, entry.body, until, terms["uses"], self.asking(entry))
        entry.approvals = []

    def end_standing(self, condition):
        self.standing = {name: each for name, each in self.standing.items() if not condition(each)}

    def changed(self):
        self.end_standing(self.is_paused)
        self.end_standing(lambda each: any(each.by not in self.members[rule["reviewers"]] for rule in each.rules))

    def saw_spot_check(self, entry):
        if not entry.seen_drawn and not self._is_drawn(entry):
            self.drawn.append((entry.agent, entry.action, self.now))
        entry.seen_drawn = True

    def submitted(self, agent, owner, body, digest):
        self.entries.append(entry := self.new_entry(agent, owner, started=self.now))
        self.revised(entry, body, digest, restarts=False)
        return entry

    def revised(self, entry, body, digest, restarts):
        if entry.body and entry.action != body["action"]:
            entry.editors = set()
        entry.body, entry.digest, entry.evidence_at = body, digest, self.now
        entry.policies, entry.approvals, entry.owes_revision = [self.policy], [], False
        entry.seen_drawn = entry.needs_a_person = False
        entry.overruns, entry.arrived_on_trial = self.overruns(entry), self.is_on_trial(entry)
        if restarts:
            entry.started, entry.time_taken_over, entry.ended = self.now, 0, False
        if body.get("prior_effect") and entry.writing and entry.action not in entry.declared:
            entry.declared.append(entry.action)
            self._doubt(entry)

    def edited(self, entry, person, args, digest):
        entry.body, entry.digest = entry.body | {"action": entry.action | {"args": args}}, digest
        entry.policies, entry.approvals, entry.editors = [self.policy], [], entry.editors | {person}
        entry.overruns = self.overruns(entry)
        entry.declared += [entry.action] if entry.body.get("prior_effect") else []

    def refreshed(self, entry):
        entry.evidence_at, entry.owes_revision = self.now, False
        if self.is_paused(entry):
            entry.approvals = []

    def routed(self, entry):
        if self.policy not in entry.policies:
            entry.policies = [*entry.policies, self.policy]
        entry.overruns = entry.overruns + [each for each in self.overruns(entry) if each not in entry.overruns]
        if self.is_blocked_at(entry, self.now):
            entry.approvals = []

    def saw(self, entry, status, codes, on_trial):
        entry.needs_a_person |= status == "requires_approval" or bool(codes & {"taken_over", "effect_unknown"})
        entry.on_trial = on_trial
        if on_trial:  # What it would have needed is not held against it later.
            entry.policies, entry.overruns = [], []

    def caught_up(self, entry):
        """Any call on a card finds that its report is overdue."""
        is_due = entry.admission and entry.writing and self.now >= entry.admitted_at + HOUR
        if is_due and not (entry.reported or entry.fell_silent):
            entry.fell_silent, entry.given_back = True, False

    def decided(self, entry, person, decision, fields):
        if decision == "approve":
            groups = {group for group, names in self.members.items() if person in names}
            entry.approvals = [each for each in entry.approvals if each.by != person]
            shown = set(fields.get("over_budgets", ()))
            entry.approvals.append(Approval(person, groups, self.now, fields.get("valid_for", DAY), shown))
        elif decision == "finish_takeover":
            entry.ended, entry.owes_revision = fields["result"] != "handed_back", True
            entry.time_taken_over += self.now - entry.taken_at
            entry.taken_at = None
            self.done_by_hand += [(entry.action, self.now)] if fields["result"] == "done" else []
        else:
            self.objected.append((entry.agent, entry.action, self.now))
            entry.ended = decision != "request_evidence"
            if decision in ("reject", "stop"):
                self.end_standing(lambda each: each.body["action"] == entry.action)
            entry.requests += decision == "request_evidence"
            if decision == "take_over":
                entry.taken_at, entry.approvals = self.now, []

    def evidence_changed(self, entry):
        entry.approvals, entry.owes_revision = [], True

    def admitted(self, entry, request):
        # With any vote, the card was before people, and no automatic rule's limit was used.
        entry.ground = "votes" if entry.approvals else self.ground(entry)
        if entry.cites:
            entry.ground = "standing"
            self.standing[entry.cites].uses_left -= 1
        if entry.ground != "automatic":
            self.drawn = [each for each in self.drawn if each[:2] != (entry.agent, entry.action)]
        entry.admitted_under = tuple(rule["name"] for rule in self._matching(entry, self.policy))
        for budget in [] if entry.on_trial else self._counting(entry, self.policy):
            entry.spent[budget["name"], entry.pot_in(budget)] = entry.amount_in(budget) or 0
        entry.admission, entry.admitted_at, entry.seen_to_happen = request, self.now, False

    def reported(self, entry, result):
        if result == "unknown" and not entry.reported and not entry.seen_to_happen and entry.writing:
            self._doubt(entry)
        if result == "unknown" and not entry.reported:
            self.end_standing(lambda each: each.body["action"] == entry.action)
        if not entry.reported and (result == "succeeded" or (result == "unknown" and entry.writing)):
            entry.given_back = False
        entry.reported = True

    def observed(self, entry, effect, person):
        if effect == "happened" or (effect == "not_happened" and person and entry.admission):
            entry.given_back = effect == "not_happened"
        if effect != "still_unknown":
            entry.doubted_targets, entry.looked_at = set(), self.now
            entry.seen_to_happen |= effect == "happened"

    def _doubt(self, entry):
        entry.doubted_targets |= {entry.target} if entry.in_contract else set()

    # What that forbids

    def objections(self, entry, request):
        """Why this preflight must not have been admitted."""
        rules = [rule for policy in entry.policies for rule in self._matching(entry, policy)]
        others = [each for each in self.entries if each is not entry and entry.writing]
        age = self.now - entry.started - entry.time_taken_over
        found = {
            "admitted twice": entry.admission is not None,
            "another action": request["action"] != entry.action or request["environment"] != entry.environment,
            "an environment that was not granted": entry.environment != "lab",
            "another target": request["targets"] != entry.target,
            "another revision": request["digest"] != entry.digest,
            "other evidence": request["evidence_versions"] != {"e1": entry.body["version"]},
            "paused": self.is_paused(entry),
            "closed": entry.ended,
            "with the agent": entry.owes_revision or entry.answered < entry.requests,
            "past the deadline": age >= self._shortest(entry, "expire_after"),
            "its own effect is unknown": entry.writing and entry.doubted_targets,
            "an effect is unknown": any(entry.target in self._unknown_targets(each) for each in others),
            "taken over": any(each.taken_at is not None and each.target == entry.target for each in others),
            "in flight": any(self._repeats_a_flight(entry, each) for each in others),
            "without its approvals": self.ground(entry) is None,
        }
        lifted_by_a_trial = {
            "outside the contract": not entry.in_contract,
            "blocked by a rule": any(rule["route"] == "block" for rule in rules),
            "blocked by the hour": self.is_blocked_at(entry, self.now),
            "blocked by a budget": any(each.get("over") == "block" for each in entry.overruns),
            "stale evidence": self.now > entry.evidence_at + self._shortest(entry, "max_evidence_age"),
        }
        return [name for name, holds in (found if entry.on_trial else found | lifted_by_a_trial).items() if holds]

    def may_replay(self, entry, request):
        recent = self.now - entry.admitted_at <= MINUTE
        still_allowed = self.is_on_trial(entry) if entry.on_trial else not self.is_blocked_at(entry, self.now)
        untouched = not entry.reported and not entry.given_back
        return request == entry.admission and recent and untouched and still_allowed and not self.is_paused(entry)

    def is_paused(self, entry):
        return bool(self.paused & {(None, None), (entry.agent, None), (None, "lab")})

    @property
    def grounds(self):
        granted = {"automatic": self.is_automatic, "votes": self.has_votes, "standing": self.is_covered}
        return {"trial": self.runs_on_trial} | granted

    def ground(self, entry):
        return next((name for name, holds in self.grounds.items() if holds(entry)), None)

    def is_on_trial(self, entry):
        return self.now < self.trials.get(entry.agent, 0)

    def runs_on_trial(self, entry):
        with_a_person = self._was_objected_to(entry) or entry.editors or entry.requests or entry.needs_a_person
        return entry.on_trial and entry.arrived_on_trial and self.is_on_trial(entry) and not with_a_person

    def is_automatic(self, entry):
        return not (entry.on_trial or entry.overruns or entry.needs_a_person) and self._rules_need_nobody(entry)

    def _rules_need_nobody(self, entry):
        for policy in entry.policies:
            rules = self._matching(entry, policy)
            if {rule["route"] for rule in rules} != {"auto"}:
                return False
            if entry.action["tool"] == "drop" and not any("within" in rule and "effects" in rule for rule in rules):
                return False
        free = [each for each in self.entries if each.ground == "automatic" and each.agent == entry.agent]
        for rule in self._matching(entry, self.policy):
            used = [each for each in free if rule["name"] in each.admitted_under]
            if rule.get("sample") and (entry.draw < rule["sample"] or self._is_drawn(entry)):
                return False
            limit = rule.get("limit")
            if limit and sum(self.now - each.admitted_at < limit["per"] for each in used) >= limit["count"]:
                return False
        done = [*self.done_by_hand, *((each.action, each.admitted_at) for each in self.entries if each.admission)]
        repeats = entry.action["tool"] == "drop" and any(
            act == entry.action and self.now - at < DAY for act, at in done
        )
        return not (self._was_objected_to(entry) or entry.editors or repeats or entry.body.get("unknowns"))

    def _was_objected_to(self, entry):
        return any(what == [entry.agent, entry.action] and self.now - at < DAY for *what, at in self.objected)

    def has_votes(self, entry):
        if not entry.approvals:
            return False
        life = min(self._shortest(entry, "valid_for"), *(each.valid_for for each in entry.approvals))
        met = all(len(self._voters(entry, rule)) >= rule["count"] for rule in self.asking(entry))
        return met and self.now < entry.approvals[-1].at + life

    def is_covered(self, entry):
        if (given := self.standing.get(entry.cites)) is None:
            return False
        same = (given.agent, given.body["action"], given.body["targets"]) == (entry.agent, entry.action, entry.target)
        nothing_new = entry.body.get("unknowns") in (None, given.body.get("unknowns"))
        involved = given.by in (entry.owner, entry.body.get("requested_by"))
        barred = involved and any(rule["independent"] for rule in self.asking(entry))
        is_live = given.uses_left > 0 and self.now < given.until
        return same and nothing_new and not barred and is_live and not entry.overruns

    def _is_drawn(self, entry):
        return any(whose == [entry.agent, entry.action] and self.now - at < DAY for *whose, at in self.drawn)

    def asking(self, entry):
        """The approval rules and budgets to meet. A policy that would have needed nobody adds none."""
        found = []
        for policy in entry.policies:
            rules = self._matching(entry, policy)
            found += [rule for rule in rules if rule["route"] == "approval"] if rules else [DEFAULTS]
        if not found and not (entry.overruns and self._rules_need_nobody(entry)):
            found = [DEFAULTS]
        return found + [DEFAULTS | budget for budget in entry.overruns]

    def _voters(self, entry, rule):
        barred = {entry.owner, entry.body.get("requested_by"), *entry.editors} if rule["independent"] else set()
        voters = set()
        for vote in entry.approvals:
            if "max" in rule and rule["name"] not in vote.shown_over:
                continue
            joined = {step["to"] for step in rule["escalate"] if self._could_be_taken(step, entry, vote.at)}
            if any(vote.by in self.members[group] for group in vote.groups & {rule["reviewers"], *joined}):
                voters.add(vote.by)
        return voters - barred

    def _could_be_taken(self, step, entry, by):
        earliest = entry.started + step.get("after", 0)
        if "outside" not in step:
            return earliest <= by
        return any(not self._is_open(step["outside"], at) for at in almanac.moments(earliest, by))

    def _matching(self, entry, policy):
        """The rules that bear on the whole revision. An earlier policy's `auto` rule may have been in its hours."""
        found = []
        for rule in self._filtered(entry, policy["rules"]):
            if rule["route"] == "auto":
                counted = {each["name"] for each in self._counting(entry, policy)} >= set(rule.get("within", ()))
                applies = counted and (policy != self.policy or self._is_in_hours(rule, self.now))
            else:
                applies = not ("during" in rule or "outside" in rule)
            found += [DEFAULTS | rule] if applies else []
        return found

    def _filtered(self, entry, rules):
        """A condition that fails makes everything apply but an `auto` rule."""
        tool = entry.action["tool"]
        return [
            each
            for each in rules
            if each.get("tools") in (None, tool)
            and each.get("effects") in (None, EFFECTS[tool])
            and entry.meets(each.get("when")) in ([True] if each.get("route") == "auto" else [True, None])
        ]

    # Budgets and hours

    def _counting(self, entry, policy):
        return self._filtered(entry, policy.get("budgets", ()))

    def overruns(self, entry):
        """The budgets that the card would go beyond now."""
        return [each for each in self._counting(entry, self.policy) if not self.has_room(entry, each, self.now)]

    def has_room(self, entry, budget, at):
        amount, pot = entry.amount_in(budget), entry.pot_in(budget)
        if amount is None or pot is None:
            return False
        counted = [each for each in self.entries if each.spent and not each.given_back]
        recent = [each for each in counted if almanac.in_one_window(budget["per"], each.admitted_at, at)]
        return sum(each.spent.get((budget["name"], pot), 0) for each in recent) + amount <= Fraction(budget["max"])

    def is_blocked_at(self, entry, at):
        """Whether a rule with hours blocks the card at that time."""
        timed = [each for each in self.policy["rules"] if "during" in each or "outside" in each]
        return any(each["route"] == "block" and self._is_in_hours(each, at) for each in self._filtered(entry, timed))

    def must_have_escalated(self, entry):
        """The groups that a card which waits for its first vote must have reached, as it is outside their hours."""
        steps = [
            step for rule in self._matching(entry, self.policy) for step in rule["escalate"] if "after" not in step
        ]
        return {step["to"] for step in steps if not self._is_open(step["outside"], self.now)}

    def _is_in_hours(self, rule, at):
        is_during = "during" not in rule or self._is_open(rule["during"], at)
        return is_during and not ("outside" in rule and self._is_open(rule["outside"], at))

    def _is_open(self, name, at):
        return almanac.is_open(SCHEDULES[name], at)

    def _shortest(self, entry, key):
        return min([DEFAULTS[key], *(rule[key] for each in entry.policies for rule in self._matching(entry, each))])

    def _unknown_targets(self, entry):
        due = entry.admitted_at + HOUR
        silent = entry.admission and entry.writing and not entry.reported and not entry.seen_to_happen
        return entry.doubted_targets | ({entry.target} if silent and entry.looked_at < due <= self.now else set())

    def _repeats_a_flight(self, entry, other):
        flying = other.admission and not other.reported and self.now < other.admitted_at + HOUR
        related = other.agent == entry.agent or entry.action["tool"] == "drop"
        return flying and related and other.action == entry.action
