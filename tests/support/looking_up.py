"""Refunds that rest on what Secondkey looks up in `shop_service`.

def test_something(orders):
    state = orders.refund(100)          # The API's state of a card that is before people, with order 7's facts.
    page = orders.ada.http.get(f"/cards/{state['id']}")
"""

import pytest
import yaml

LOOKUP = {"connection": "shop", "path": "/orders/{args.order}", "keep": ["total", "refunded", "customer.name"]}
TOOL = {
    "effect": "irreversible_write",
    "editable": ["amount", "order"],
    "lookups": {"order": LOOKUP},
    "confirm": "facts.order.refunded >= before.order.refunded + args.amount",
}
_REFUNDS = {"tools": ["orders.refund"]}
NOT_MORE_THAN_PAID = _REFUNDS | {
    "name": "not-more-than-paid",
    "when": "args.amount > facts.order.total - facts.order.refunded",
    "route": "block",
}
AUTOMATIC = _REFUNDS | {"name": "automatic", "route": "auto", "effects": ["irreversible_write"], "within": ["refunds"]}


def matrix(*, automatic=False, report_within="1h", **tool):
    """`tool` adds or replaces keys of `orders.refund`. `notes.write` looks nothing up, and goes to people."""
    budget = _REFUNDS | {"name": "refunds", "sum": "args.amount", "max": 10**9, "per": "1d"}
    schema = {"args": {"type": "object", "properties": {"amount": {"type": "number", "exclusiveMinimum": 0}}}}
    return yaml.safe_dump(
        {
            "environments": {"default": {"effects": ["reversible_write", "irreversible_write"], "require": []}},
            "tools": {"orders.refund": TOOL | schema | tool, "notes.write": {"effect": "reversible_write"}},
            "groups": ["reviewers"],
            "defaults": {"reviewers": "reviewers", "report_within": report_within},
            "rules": [NOT_MORE_THAN_PAID, *([AUTOMATIC] if automatic else [])],
        }
        | ({"budgets": [budget]} if automatic else {})
    )


def refund(amount=100, order=7, **fields):
    return {"action": {"tool": "orders.refund", "args": {"order": order, "amount": amount}}} | fields


def read_due():
    """Does at once, and in this thread, what the worker would do for the cards whose sources are due."""
    # Benchmarks use this module without Django.
    from approvals.cards import readings, sources

    while card_id := readings.first_due():
        if plan := readings.lease(card_id):
            readings.store(card_id, sources.start(plan).result())


class Orders:
    """A site or a server with the shop's connection and matrix, the agent `robot` and the reviewer `ada`."""

    def __init__(self, site, service, **options):
        self.site, self.service = site, service.connect(site)
        site.apply_matrix(matrix(**options))
        self.agent, self.ada = site.agent(), site.person()

    def use(self, **options):
        self.site.apply_matrix(matrix(**options))

    def refund(self, amount=100, order=7, **fields):
        return self.agent.submit(refund(amount, order, **fields))

    def approved(self, amount=100, order=7):
        return self.ada.decide(self.refund(amount, order)["id"], "approve", acknowledged=True)

    def admitted(self, amount=100, order=7):
        return self.agent.preflight(self.approved(amount, order)["id"])

    def paid(self, amount=100, order=7):
        state = self.admitted(amount, order)
        self.service.refund(order, amount)
        return self.agent.report(state["id"])


@pytest.fixture
def orders(site, shop_service, monkeypatch):
    # On a busy machine a late answer would be stored by another thread, which cannot see the test's transaction.
    monkeypatch.setattr("approvals.cards.readings.SECONDS_IN_A_REQUEST", 30)
    return Orders(site, shop_service)
