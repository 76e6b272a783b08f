"""Refunds that rest on what the shop's service says, for the tests of their pages."""

import yaml

from admission import engine
from approvals.cards import readings, transitions
from tests.support.cards import matrix_with

MONEY = {"as": "money", "currency": "EUR"}
ORDER = {"connection": "shop", "path": "/orders/{args.order}", "keep": ["total", "refunded", "customer.name"]}
REFUND = {
    "effect": "irreversible_write",
    "editable": ["amount", "order"],
    "lookups": {"order": ORDER},
    "confirm": "facts.order.refunded >= before.order.refunded + args.amount",
    "show": {
        "title": "Refund {args.amount} to {facts.order.customer.name}",
        "fields": {
            "args.amount": {"label": "Amount"} | MONEY,
            "facts.order.total": {"label": "Paid"} | MONEY,
            "facts.order.refunded": {"label": "Refunded so far"} | MONEY,
        },
    },
}
NOT_MORE_THAN_PAID = {
    "name": "not-more-than-paid",
    "tools": ["orders.refund"],
    "when": "args.amount > facts.order.total - facts.order.refunded",
    "route": "block",
}


def refund_matrix(*rules, **tools):
    matrix = yaml.safe_load(matrix_with(*rules))
    matrix["environments"]["default"]["effects"].append("irreversible_write")
    matrix["tools"] = {"orders.refund": REFUND} | tools
    return yaml.safe_dump(matrix, sort_keys=False)


def refund(amount, order=7, **fields):
    return {"action": {"tool": "orders.refund", "args": {"order": order, "amount": amount}}, "editable": True} | fields


def read_again(card, clock, after):
    """Lets time pass, and does in this thread what the worker does for a card whose sources are due."""
    clock.advance(after)
    with transitions.transition(reads=True) as step:
        step.apply(transitions.lock(card["id"]), engine.Tick())
    readings.follow_up(step)
