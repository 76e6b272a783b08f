"""The shop's refunds as an admin would show them, for the tests of their pages."""

import yaml

from tests.support import looking_up

MONEY = {"as": "money", "currency": "EUR"}
SHOW = {
    "title": "Refund {args.amount} to {facts.order.customer.name}",
    "fields": {
        "args.amount": {"label": "Amount"} | MONEY,
        "facts.order.total": {"label": "Paid"} | MONEY,
        "facts.order.refunded": {"label": "Refunded so far"} | MONEY,
    },
}


def refund_matrix(*rules, **tool):
    """`tool` replaces keys of `orders.refund`."""
    return yaml.safe_dump(yaml.safe_load(looking_up.matrix(show=SHOW, **tool)) | {"rules": list(rules)})


def read_again(clock, after):
    clock.advance(after)
    looking_up.read_due()
