"""A shop whose small refunds are automatic, within two budgets."""

import yaml

PER_CUSTOMER = {"name": "per-customer", "by": "args.customer", "max": 200, "reviewers": "finance"}
ALL_REFUNDS = {"name": "all-refunds", "max": 2000, "over": "block"}
ARGS = {
    "type": "object",
    "required": ["order", "customer", "amount"],
    "properties": {"amount": {"type": "number", "exclusiveMinimum": 0}},
}


def matrix(per_customer=None, all_refunds=None):
    """The arguments replace keys of the two budgets."""
    summing = {"tools": ["orders.refund"], "sum": "args.amount", "per": "1d"}
    budgets = [summing | PER_CUSTOMER | (per_customer or {}), summing | ALL_REFUNDS | (all_refunds or {})]
    small = {"name": "small-refunds", "tools": ["orders.refund"], "when": "args.amount < 50", "route": "auto"}
    return yaml.safe_dump(
        {
            "environments": {"default": {"effects": ["irreversible_write"], "require": []}},
            "tools": {"orders.refund": {"effect": "irreversible_write", "args": ARGS}},
            "groups": ["reviewers", "finance"],
            "defaults": {"reviewers": "reviewers"},
            "budgets": budgets,
            "rules": [small | {"effects": ["irreversible_write"], "within": [each["name"] for each in budgets]}],
        }
    )


def refund(order, amount=45, customer=7):
    return {"action": {"tool": "orders.refund", "args": {"order": order, "customer": customer, "amount": amount}}}


def pay(agent, *args, **options):
    """Submits a refund with `admit`, reports its success if it was allowed, and returns the submission's answer."""
    state = agent.post("cards?admit=1", refund(*args, **options), expect=201)
    if state["allowed"]:
        agent.report(state["id"])
    return state


def reason(state, code="over_budget"):
    [found] = [each for each in state["reasons"] if each["code"] == code]
    return found
