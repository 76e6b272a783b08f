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
    world = World()
    apply_policy(world, **changes)
    world.source["/orders/7"] = {"total": 120, "refunded": 0, "customer": {"name": "Ann Example", "card": "4242"}}
    return world


def apply_policy(world, **changes):
    policy = yamltext.loads(POLICY, is_data).value | changes
    world.apply(*policy.pop("rules"), **policy)


def tools(**changes):
    """The policy's catalogue, with other keys in its one entry."""
    return {"orders.refund": yamltext.loads(POLICY, is_data).value["tools"]["orders.refund"] | changes}


def refund(world, amount, order=7, **fields):
    return world.submit("orders.refund", {"order": order, "amount": amount}, **fields)


def keep_reading(card, seconds):
    """Lets time pass, with a worker that reads the card's sources whenever that is due."""
    for _ in range(seconds):
        card.look_up().world.wait(1)
    return card.look_up()
