"""The oracle of the state machine: a record of who did what, and what that record forbids.

It imports nothing from `admission` and reads only plain bodies and rules. It states what an admission needs at
the least, so it never objects to a refusal. Times and durations are seconds.

A new kind of approval is one more method in `Ledger.grounds`. A new prohibition is one more line in `objections`.
"""

from dataclasses import dataclass, field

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


@dataclass
class Approval:
    by: str
    groups: set
    at: int
    valid_for: int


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
    """Each list of rules that this revision was routed under."""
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


class Ledger:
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
        self.entries.append(entry := Entry(agent, owner, started=self.now))
        self.revised(entry, body, digest, restarts=False)
        return entry

    def revised(self, entry, body, digest, restarts):
        if entry.body and entry.action != body["action"]:
            entry.editors = set()
        entry.body, entry.digest, entry.evidence_at = body, digest, self.now
        entry.policies, entry.approvals, entry.owes_revision = [self.policy], [], False
        entry.seen_drawn = False
        if restarts:
            entry.started, entry.time_taken_over, entry.ended = self.now, 0, False
        if body.get("prior_effect") and entry.writing and entry.action not in entry.declared:
            entry.declared.append(entry.action)
            self._doubt(entry)

    def edited(self, entry, person, args, digest):
        entry.body, entry.digest = entry.body | {"action": entry.action | {"args": args}}, digest
        entry.policies, entry.approvals, entry.editors = [self.policy], [], entry.editors | {person}
        entry.declared += [entry.action] if entry.body.get("prior_effect") else []

    def refreshed(self, entry):
        entry.evidence_at, entry.owes_revision = self.now, False
        if self.is_paused(entry):
            entry.approvals = []

    def routed(self, entry):
        if self.policy not in entry.policies:
            entry.policies.append(self.policy)

    def decided(self, entry, person, decision, fields):
        if decision == "approve":
            groups = {group for group, names in self.members.items() if person in names}
            entry.approvals = [each for each in entry.approvals if each.by != person]
            entry.approvals.append(Approval(person, groups, self.now, fields.get("valid_for", DAY)))
        elif decision == "finish_takeover":
            entry.ended, entry.owes_revision = fields["result"] != "handed_back", True
            entry.time_taken_over += self.now - entry.taken_at
            entry.taken_at = None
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
        entry.admission, entry.admitted_at, entry.seen_to_happen = request, self.now, False

    def reported(self, entry, result):
        if result == "unknown" and not entry.reported and not entry.seen_to_happen and entry.writing:
            self._doubt(entry)
        if result == "unknown" and not entry.reported:
            self.end_standing(lambda each: each.body["action"] == entry.action)
        entry.reported = True

    def observed(self, entry, effect):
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
            "another action": request["action"] != entry.action or request["environment"] != "lab",
            "another target": request["targets"] != entry.target,
            "another revision": request["digest"] != entry.digest,
            "other evidence": request["evidence_versions"] != {"e1": entry.body["version"]},
            "paused": self.is_paused(entry),
            "closed": entry.ended,
            "with the agent": entry.owes_revision or entry.answered < entry.requests,
            "outside the contract": not entry.in_contract,
            "blocked by a rule": any(rule["route"] == "block" for rule in rules),
            "past the deadline": age >= self._shortest(entry, "expire_after"),
            "stale evidence": self.now > entry.evidence_at + self._shortest(entry, "max_evidence_age"),
            "its own effect is unknown": entry.writing and entry.doubted_targets,
            "an effect is unknown": any(entry.target in self._unknown_targets(each) for each in others),
            "taken over": any(each.taken_at is not None and each.target == entry.target for each in others),
            "in flight": any(self._repeats_a_flight(entry, each) for each in others),
            "without its approvals": self.ground(entry) is None,
        }
        return [name for name, holds in found.items() if holds]

    def may_replay(self, entry, request):
        recent = self.now - entry.admitted_at <= MINUTE
        return request == entry.admission and recent and not entry.reported and not self.is_paused(entry)

    def is_paused(self, entry):
        return bool(self.paused & {(None, None), (entry.agent, None), (None, "lab")})

    @property
    def grounds(self):
        return {"automatic": self.is_automatic, "votes": self.has_votes, "standing": self.is_covered}

    def ground(self, entry):
        return next((name for name, holds in self.grounds.items() if holds(entry)), None)

    def is_automatic(self, entry):
        for policy in entry.policies:
            if {rule["route"] for rule in self._matching(entry, policy)} != {"auto"}:
                return False
        free = [each for each in self.entries if each.ground == "automatic" and each.agent == entry.agent]
        for rule in self._matching(entry, self.policy):
            used = [each for each in free if rule["name"] in each.admitted_under]
            if rule.get("sample") and (entry.draw < rule["sample"] or self._is_drawn(entry)):
                return False
            limit = rule.get("limit")
            if limit and sum(self.now - each.admitted_at < limit["per"] for each in used) >= limit["count"]:
                return False
        objected = [at for *what, at in self.objected if what == [entry.agent, entry.action] and self.now - at < DAY]
        return not (objected or entry.editors or entry.action["tool"] == "drop" or entry.body.get("unknowns"))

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
        return same and nothing_new and not barred and given.uses_left > 0 and self.now < given.until

    def _is_drawn(self, entry):
        return any(whose == [entry.agent, entry.action] and self.now - at < DAY for *whose, at in self.drawn)

    def asking(self, entry):
        """The approval rules to meet. A policy that would have needed nobody adds none."""
        found = []
        for policy in entry.policies:
            rules = self._matching(entry, policy)
            found += [rule for rule in rules if rule["route"] == "approval"] if rules else [DEFAULTS]
        return found or [DEFAULTS]

    def _voters(self, entry, rule):
        barred = {entry.owner, entry.body.get("requested_by"), *entry.editors} if rule["independent"] else set()
        voters = set()
        for vote in entry.approvals:
            joined = {step["to"] for step in rule["escalate"] if vote.at >= entry.started + step["after"]}
            if any(vote.by in self.members[group] for group in vote.groups & {rule["reviewers"], *joined}):
                voters.add(vote.by)
        return voters - barred

    def _matching(self, entry, policy):
        return [DEFAULTS | rule for rule in policy if rule.get("tools") in (None, entry.action["tool"])]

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
