"""A shop whose refunds have budgets and whose SQL has hours, with its agent and people."""

from itertools import count

import yaml

from tests.admission.shop import POLICY

_SHOP = """
environments:
  default: {effects: [reversible_write, irreversible_write], require: []}
defaults: {expire_after: 3d, valid_for: 2d}
"""


class Refunds:
    def __init__(self, site, *more_rules):
        self.site, self.matrix, self._orders = site, yaml.safe_load(_SHOP) | yaml.safe_load(POLICY), count(1)
        self.matrix["rules"] += more_rules
        self.publish()
        self.bot = site.agent("bot")

    def publish(self, **changes):
        """`changes` replace keys of the budget `per-customer`."""
        self.matrix["budgets"][0] |= changes
        self.site.apply_matrix(yaml.safe_dump(self.matrix))

    def ask(self, amount, customer="c1", **fields):
        args = {"order": next(self._orders), "customer": customer, "amount": amount}
        return self.bot.submit({"action": {"tool": "orders.refund", "args": args}} | fields)

    def pay(self, *amounts, customer="c1", result="succeeded"):
        """Runs refunds that need nobody, and returns their cards."""
        cards = []
        for amount in amounts:
            cards.append(card := self.ask(amount, customer))
            self.bot.preflight(card["id"])
            self.bot.report(card["id"], result)
        return cards

    def sql(self):
        return self.bot.submit({"action": {"tool": "db.execute", "args": {"sql": f"SELECT {next(self._orders)}"}}})
