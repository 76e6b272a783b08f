"""An invented shop, with a matrix that has one rule of each kind."""

from django.utils import timezone

MATRIX = """
environments:
  production:
    effects: [read_only, reversible_write, irreversible_write]
    targets: ["orders/*"]
    require: [scope, evidence]
  test:
    effects: [read_only, reversible_write, irreversible_write]
    targets: ["orders/*"]
    require: []
tools:
  orders.read: {effect: read_only}
  orders.note: {effect: reversible_write}
  orders.refund: {effect: irreversible_write, targets: '"orders/" + string(args.order)'}
groups: [finance, on-call]
defaults: {reviewers: reviewers, expire_after: 4h, valid_for: 10m, report_within: 30m}
rules:
  - {name: harmless, effects: [read_only, reversible_write], route: auto}
  - name: large-refunds
    tools: [orders.refund]
    when: args.amount > 500
    route: approval
    reviewers: finance
    count: 2
    independent: true
    escalate: [{after: 15m}, {after: 1h, to: on-call}]
  - {name: no-huge-refunds, tools: [orders.refund], when: args.amount > 50000, route: block}
"""


def charges(**fields):
    return {"id": "charges", "summary": "Charged twice", "observed_at": timezone.now().isoformat()} | fields


def card(tool, args, **fields):
    grounds = {"scope": {"targets": [f"orders/{args['order']}"]}, "evidence": [charges()]}
    return {"environment": "production", "action": {"tool": tool, "args": args}} | grounds | fields


def refund(amount=100, order=7, **fields):
    """A card that needs one person from `reviewers` up to 500, and above that two from `finance`."""
    return card("orders.refund", {"order": order, "amount": amount}, **fields)


def note(text="Called the customer", order=7, **fields):
    """A card that is approved automatically."""
    return card("orders.note", {"order": order, "text": text}, **fields)


class Shop:
    """The shop's agent and reviewer. `waiting`, `approved` and `admitted` give a new card's id."""

    def __init__(self, site):
        site.apply_matrix(MATRIX)
        self.site = site
        self.bot = site.agent("bot", ["production", "test"])
        self.ada = site.person("ada")

    def waiting(self, body=None):
        return self.bot.submit(body or refund())["id"]

    def approved(self, body=None):
        card_id = self.waiting(body)
        assert self.approve(card_id)["status"] == "approved"
        return card_id

    def admitted(self, body=None):
        card_id = self.approved(body)
        self.bot.preflight(card_id)
        return card_id

    def approve(self, card_id, person=None, **fields):
        fields.setdefault("digest", self.bot.read(card_id)["digest"])
        return (person or self.ada).decide(card_id, "approve", **{"acknowledged": True} | fields)

    def status(self, card_id):
        return self.bot.read(card_id)["status"]

    def event_types(self, card_id):
        return [event["type"] for event in self.bot.events(card_id)]


def codes(state):
    return [reason["code"] for reason in state["reasons"]]
