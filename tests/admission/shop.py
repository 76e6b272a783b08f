"""A shop's policy, with every kind of limit that a matrix has."""

from admission.analysis.validation import is_data
from admission.base import yamltext
from tests.admission.world import World

POLICY = """
tools:
  orders.refund:
    effect: irreversible_write
    editable: [amount]
    args:
      type: object
      required: [order, customer, amount]
      properties: {amount: {type: number, exclusiveMinimum: 0}}
  db.execute: {effect: reversible_write}
groups: [finance, leads, on-call]
budgets:
  - {name: per-customer, tools: [orders.refund], sum: args.amount, by: args.customer, max: 200, per: 1d,
     reviewers: finance}
  - {name: all-refunds, tools: [orders.refund], sum: args.amount, max: 2000, per: 1d, over: block}
schedules:
  office: {timezone: Europe/Berlin, hours: ["Mon-Fri 09:00-18:00"], except: [2027-01-01]}
rules:
  - {name: small-refunds, tools: [orders.refund], when: args.amount < 50, route: auto,
     effects: [irreversible_write], within: [per-customer, all-refunds]}
  - {name: no-night-sql, tools: [db.execute], outside: office, route: block}
  - {name: large-refunds, tools: [orders.refund], when: args.amount > 500, route: approval, count: 2,
     escalate: [{after: 1h, to: leads}, {outside: office, to: on-call}]}
"""


def shop(**changes):
    """A world under this policy, at 10:00 on a Tuesday in Berlin. `changes` replace whole sections."""
    policy = yamltext.loads(POLICY, is_data).value | changes
    world = World(*policy.pop("rules"), **policy)
    world.members |= {"finance": {"fay", "fred"}, "leads": {"lee"}}
    return world


def refund(world, amount, order=None, customer="c1", **fields):
    order = f"o{len(world.tickets)}" if order is None else order
    return world.submit("orders.refund", {"order": order, "customer": customer, "amount": amount}, **fields)
