"""No order of readings that are delayed, crossed or failed, while the source changes, admits what the ledger forbids.

For a longer search, with new seeds: ANY_ORDER_RUNS=1000 pytest tests/admission/test_any_order_with_lookups.py
"""

from contextlib import contextmanager

from admission import engine
from admission.state.requests import Preflight
from tests.admission.ledger import HOUR, MINUTE
from tests.admission.ledger_of_facts import LedgerOfFacts
from tests.admission.test_any_order import CARDS, CONTRACT, EXTRAS, LONG_RUNS, PEOPLE, STEPS, AnyOrder, search, step
from tests.admission.world import AUTO, TOOLS, asks, sent

NEARLY_GONE = {"name": "gone", "route": "block", "when": "facts.thing.left < 20"}
PLENTY = AUTO | {"when": "facts.thing.left > 60"}
SCARCE = asks("scarce", reviewers="dba", when="facts.thing.left < 61")
STANDING = [asks(standing_for=HOUR)]
RULES = [
    [AUTO],
    [PLENTY],
    [PLENTY, SCARCE, NEARLY_GONE],
    [AUTO, NEARLY_GONE],
    [asks(count=2), NEARLY_GONE],
    [asks("data", reviewers="dba")],
    STANDING,
]
POLICIES = [{"rules": rules, "keep": keep} for rules in RULES for keep in [["left"]] * 4 + [["left", "note"]]]
THINGS = [1, 1, "01", 2, 3]
LOOKUP_STEPS = []


class WithLookups(AnyOrder):
    policies = POLICIES

    def __init__(self, tally, seed):
        super().__init__(tally, seed)
        self.ledger = LedgerOfFacts(self.ledger.policy, self.world.members)
        self.left, self.is_down = {1: 100, 2: 70, 3: 100}, False
        self.under_way, self.pages = [], []

    @property
    def steps(self):
        return STEPS + LOOKUP_STEPS

    def _take(self, method, choices):
        for name, options in {"policy": self.policies, "body": [self._body()]}.items():
            choices = choices | {name: options} if name in choices else choices
        super()._take(method, choices)
        self.a_read_leaves_nothing_to_do()

    def _body(self):
        choose, order = self.random.choice, len(self.cards)
        args = {"order": order, "thing": choose(THINGS), "n": choose([5, 10, 30])}
        action = {"tool": choose(["edit"] * 4 + ["drop", "read"]), "args": args}
        return {"action": action, "targets": f"db/{order}", "version": "v1"} | choose([{}] * 30 + EXTRAS)

    def _for_the_same_thing(self, body):
        args = body["action"]["args"] | {"order": -len(self.cards)}
        return body | {"action": body["action"] | {"args": args}, "targets": "db/other"}

    def _help_along(self, progress):
        if progress != "submitted":
            self.read_at_once(0, 1)
        super()._help_along(progress)

    def change_matrix(self, policy):
        lookup = {"connection": "shop", "path": "/things/{args.thing}", "keep": policy["keep"]}
        keys = {"lookups": {"thing": lookup}, "confirm": "facts.thing.left <= before.thing.left - args.n"}
        self.world.apply(*policy["rules"], contract=CONTRACT, tools={name: each | keys for name, each in TOOLS.items()})
        self.ledger.policy, self.ledger.standing = policy, {}

    # The source

    @step(8, LOOKUP_STEPS, thing=[1, 1, 2], left=[10, 50, 55, 70, 100, 100])
    def change_the_source(self, thing, left):
        self.left[thing] = left

    @step(4, LOOKUP_STEPS, is_down=[False, False, True])
    def fail_or_recover(self, is_down):
        self.is_down = is_down

    @step(14, LOOKUP_STEPS, result=["succeeded", "unknown", "not_executed"], acts=[True, False])
    def act(self, result, acts):
        self.submit("bot", self._body(), "admitted")
        _ticket, entry = self._card(0)
        if entry.admission:
            self.left[entry.thing] -= int(entry.number) * acts
            self.report(0, result)
            self.read_at_once(0, self.random.choice([1, 3, 3]))

    # Readings

    @step(10, LOOKUP_STEPS, card=CARDS, times=[1, 1, 3])
    def read_at_once(self, card, times):
        for attempt in range(times):
            if attempt:
                self.pass_time(31)
            if self.begin_reading(card):
                self.deliver(-1)

    @step(8, LOOKUP_STEPS, card=CARDS)
    def begin_reading(self, card):
        with self._call(card) as (ticket, entry):
            result = ticket.apply(engine.Tick())
            is_due = result.read_due_at is not None and result.read_due_at <= self.world.now
            assert is_due == bool(result.reading_plan), "due for ever"
            if is_due:
                self._begin(card, result.reading_plan, None)
            is_awaited = ticket.state.has_reason("lookup_pending") or ticket.state.status == "requires_approval"
            assert result.read_due_at or not is_awaited or self.ledger.is_paused(entry), "never read again"
        return is_due

    @step(8, LOOKUP_STEPS, card=CARDS)
    def begin_preflight(self, card):
        with self._call(card) as (ticket, entry):
            request = self._request(entry)
            if plan := ticket.apply(engine.Admit(sent(Preflight, request))).preflight.must_read:
                self._begin(card, plan, request)
            assert bool(ticket.state.admission) == bool(entry.admission), "admitted without reading"

    @step(6, LOOKUP_STEPS, result=[None, "failed", "succeeded"])
    def be_overtaken(self, result):
        """Another card runs while this one's preflight waits for the source."""
        body = self._body()
        self.submit("bot", body, "approved")
        self.begin_preflight(0)
        self.answer(-1)
        self.submit("rival", self._for_the_same_thing(body), "admitted")
        if result:
            self.report(0, result)
        self.deliver(-1)

    @step(8, LOOKUP_STEPS, left=[10, 50, 70], is_down=[False, False, True])
    def change_after_approval(self, left, is_down):
        self.submit("bot", self._body(), "approved")
        self.change_the_source(self._card(0)[1].thing, left)
        self.fail_or_recover(is_down)
        self.preflight(0, {})
        self.fail_or_recover(False)

    @step(5, LOOKUP_STEPS)
    def sit_out_an_outage(self):
        self.fail_or_recover(True)
        self.submit("bot", self._body(), "submitted")
        self.read_at_once(0, 3)
        self.gather_votes(0, PEOPLE)
        self.open_page(0)
        self.fail_or_recover(False)
        self.read_at_once(0, 2)

    @step(6, LOOKUP_STEPS, result=["failed", "not_executed", "unknown"])
    def run_behind_another(self, result):
        """The second card waits for the first, whose readings then see what the second has changed."""
        body = self._body()
        self.submit("bot", body, "admitted")
        self.report(0, result)
        self.submit("rival", self._for_the_same_thing(body), "admitted")
        self.change_the_source(self._card(0)[1].thing, 25)
        self.read_at_once(1, 1)
        self.read_at_once(0, 1)

    @step(3, LOOKUP_STEPS, left=[70, 100])
    def repeat_under_a_standing_approval(self, left):
        body = self._body()
        self.change_matrix({"rules": STANDING, "keep": ["left"]})
        self.submit("bot", body, "standing")
        self.change_the_source(self._card(0)[1].thing, left)
        self.submit("bot", body, "admitted")

    @step(3, LOOKUP_STEPS, left=[50, 70])
    def cross(self, left):
        self.submit("bot", self._body(), "submitted")
        self.begin_reading(0)
        self.answer(-1)
        self.pass_time(1)
        self.change_the_source(self._card(0)[1].thing, left)
        self.read_at_once(0, 1)
        self.deliver(-1)

    @step(3, LOOKUP_STEPS, policy=POLICIES, left=[50, 70, 100])
    def change_everything(self, policy, left):
        """The matrix and the facts both change, while somebody has the card's page open."""
        self.submit("bot", self._body(), "submitted")
        self.read_at_once(0, 1)
        self.open_page(0)
        self.change_matrix(policy)
        self.change_the_source(self._card(0)[1].thing, left)
        self.pass_time(10 * MINUTE)
        self.read_at_once(0, 1)
        self.approve_from_page(self.random.choice(PEOPLE))

    def _begin(self, card, plan, request):
        held = self._card(card)
        self.under_way.append({"card": held, "plan": plan, "request": request, "look": self.ledger.began_look(held[1])})

    @step(6, LOOKUP_STEPS, which=[0, -1])
    def answer(self, which):
        if self.under_way and "reading" not in (call := self.under_way[which]):
            call["reading"] = self._ask_the_source(call["plan"], call["look"])

    def _ask_the_source(self, plan, look):
        look.left = None if self.is_down else self.left[look.thing]
        self.world.source = {} if self.is_down else {plan.fetches[0].path: {"left": look.left}}
        return self.world.read_sources(plan)

    @step(12, LOOKUP_STEPS, which=[0, -1])
    def deliver(self, which):
        self.answer(which)
        if not self.under_way:
            return
        call = self.under_way.pop(which)
        card = next(at for at, each in enumerate(self.cards) if each is call["card"])
        with self._call(card) as (ticket, entry):
            self.ledger.handed_over(entry, call["look"])
            if call["request"] is None:
                self._take_reading(ticket, entry, call)
            elif self._end_preflight(ticket, entry, call["request"], call["reading"], call["look"]):
                self.ledger.admitted(entry, call["request"])
                self.tally["admitted after a delay"] += 1

    def _take_reading(self, ticket, entry, call):
        events = ticket.apply(engine.Read(call["reading"])).case.events
        for event in events:
            if event.type == "observed":
                assert event.data["effect"] == "happened"
                self.ledger.confirmed(entry, call["look"])
                self.tally["confirmed"] += 1
            elif event.type == "unconfirmed" and event.data["result"] == "not_seen":
                self.ledger.stayed_false(entry)
        self.tally["contradicted"] += entry.is_contradicted
        assert ticket.state.unsettled or not entry.is_contradicted, "nobody is told of a contradiction"

    def _judged_preflight(self, ticket, entry, request):
        answer = ticket.apply(engine.Admit(sent(Preflight, request))).preflight
        if not answer.must_read:
            return self._judge(ticket, entry, request, answer.replayed)
        look = self.ledger.began_look(entry)
        reading = self._ask_the_source(answer.must_read, look)
        self.ledger.handed_over(entry, look)
        return self._end_preflight(ticket, entry, request, reading, look)

    def _end_preflight(self, ticket, entry, request, reading, look):
        answer = ticket.apply(engine.Admit(sent(Preflight, request), reading)).preflight
        self.tally["read again"] += bool(answer.must_read)
        if answer.allowed and not answer.replayed:
            entry.preflight = look
            self._see_facts(ticket, entry, is_open=True)
        return answer.allowed and self._judge(ticket, entry, request, answer.replayed)

    # People

    @step(3, LOOKUP_STEPS, card=CARDS)
    def open_page(self, card):
        self.sweep(card)
        ticket, entry = held = self._card(card)
        if ticket.state.status == "requires_approval":
            self.pages.append((held, ticket.state.digest, entry.left))

    @step(4, LOOKUP_STEPS, person=PEOPLE)
    def approve_from_page(self, person):
        if self.pages:
            held, digest, left = self.pages.pop()
            card = next(at for at, each in enumerate(self.cards) if each is held)
            with self._call(card, may_approve=True) as (ticket, entry):
                ticket.approve(person, digest=digest)
                assert entry.left == left, "a vote on facts that its author did not see"
                self.ledger.decided(entry, person, "approve", {})

    # After every call

    def a_read_leaves_nothing_to_do(self):
        ticket, entry = self._card(0)
        with self._undone(ticket, entry):
            self.sweep(0)
            state, events = ticket.state, ticket.events
            assert (ticket.read(), ticket.events) == (state, events), "a second read changes the card"

    @contextmanager
    def _call(self, card, may_approve=False):
        ticket, entry = self._card(card)
        with super()._call(card, may_approve) as held:
            yield held
        if ticket.state.is_open and entry.left is None:
            assert ticket.state.status != "auto_candidate", "automatic without its facts"
            assert ticket.state.status == "blocked" or ticket.state.has_reason("lookup_failed"), "asks too early"

    def _take_note(self, ticket, entry):
        self._see_facts(ticket, entry, ticket.state.is_open)
        entry.digest = ticket.state.digest
        self.tally["failed"] += ticket.state.has_reason("lookup_failed")
        super()._take_note(ticket, entry)

    def _see_facts(self, ticket, entry, is_open):
        left = ticket.facts["thing"]["left"] if ticket.state.lookups["thing"].read_at else None
        codes = {each.code for each in ticket.state.reasons}
        self.tally["votes void"] += left != entry.left and bool(entry.approvals)
        self.ledger.saw_facts(entry, left, is_open and (left is not None or "lookup_failed" in codes), codes)


def test_no_order_of_readings_admits_an_action_on_facts_that_were_not_read_again_or_not_seen():
    runs = LONG_RUNS or 9
    tally = search(WithLookups, runs)
    assert tally["judged"] >= runs, tally
    for name in ("votes", "automatic", "votes void", "failed", "read again", "confirmed", "contradicted"):
        assert tally[name] >= runs / 20, tally
