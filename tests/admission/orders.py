"""A shop whose refunds rest on what Secondkey looks up."""

from admission.analysis.validation import is_data
from admission.base import yamltext
from tests.admission.world import World

POLICY = """
tools:
  orders.refund:
    effect: irreversible_write
    editable: [amount, order]
    lookups:
      order: {connection: shop, path: "/orders/{args.order}", keep: [total, refunded, customer.name], max_age: 10m}
    confirm: facts.order.refunded >= before.order.refunded + args.amount
rules:
  - {name: not-more-than-paid, tools: [orders.refund], when: args.amount > facts.order.total - facts.order.refunded,
     route: block}
"""


def orders(**changes):
    """A world under this policy, in which order 7 has a total of 120. `changes` replace whole sections."""
    policy = yamltext.loads(POLICY, is_data).value | changes
    world = World(*policy.pop("rules"), **policy)
    world.source["/orders/7"] = {"total": 120, "refunded": 0, "customer": {"name": "Ann Example", "card": "4242"}}
    return world


def refund(world, amount, order=7, **fields):
    return world.submit("orders.refund", {"order": order, "amount": amount}, **fields)
