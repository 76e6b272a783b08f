"""Fills a server's database with past cards: 200 that really lived, and copies of their rows.

`python -m tests.system.benchmarks.history COUNT` does it, for the server whose settings are in the environment.
"""

import os
import random
import subprocess
import sys

from tests.support.paths import ROOT

LIVED = 200


def fill(server, count, *, chained=False):
    """Applies the shop's matrix, and adds the agent `bot` and the people `fay` and `gus`. Returns its token."""
    command = [sys.executable, "-m", __name__, str(count), *(["chained"] if chained else [])]
    return subprocess.check_output(command, env=server.environment, cwd=ROOT, text=True).strip()


def _live(dice):
    from admission.card.document import Card
    from admission.state.decision_input import Decision
    from admission.state.requests import Preflight, Report
    from approvals.accounts import agents
    from approvals.accounts.people import add_user
    from approvals.cards import services
    from approvals.matrices import versions
    from tests.support import shop
    from tests.support.callers import PASSWORD

    versions.publish(shop.MATRIX, None)
    bot, token = agents.add_agent(None, "bot", ["production"])
    people = [add_user(None, name, PASSWORD, groups=["reviewers", "finance"]) for name in ("fay", "gus")]
    for order in range(LIVED):
        body = Card.parse(shop.note(order=order) if order % 2 else shop.refund(dice.randrange(1000), order))
        card = services.submit(bot, body).card
        verdict = {
            "decision": "reject" if dice.random() < 0.1 else "approve",
            "reason": "Checked",
            "acknowledged": True,
        }
        for person in people:
            if card.status == "requires_approval":
                card = services.decide(card.id, person, Decision.parse(verdict | {"digest": card.state.digest}))
        if card.is_open:
            services.admit(card.id, Preflight(attempt="1", digest=card.state.digest, action=body.action), "")
            services.report(card.id, Report.parse({"attempt": "1", "result": "succeeded"}))
    return token


def multiply(count, dice, *, with_records=True):
    from django.db import connection

    from tests.support.copies import add_copies

    add_copies(count // LIVED - 1, dice, with_records=with_records)
    with connection.cursor() as cursor:
        # What autovacuum would have done by then. Nothing gathers statistics on SQLite, so neither do we.
        cursor.execute("VACUUM ANALYZE" if connection.vendor == "postgresql" else "PRAGMA wal_checkpoint(TRUNCATE)")


def _chain_afresh():
    """The copies were not written by the services, so the chain must take them as they stand."""
    from approvals.audit import linking
    from approvals.models import ChainHead, ChainLink, append_only

    append_only.lift()
    ChainLink.objects.all().delete()
    ChainHead.objects.all().delete()
    append_only.enforce()
    linking.start()


if __name__ == "__main__":
    import django

    os.environ["DJANGO_SETTINGS_MODULE"] = "approvals.config.settings"
    django.setup()
    print(_live(random.Random(1)))
    multiply(int(sys.argv[1]), random.Random(2))
    if "chained" in sys.argv:
        _chain_afresh()
