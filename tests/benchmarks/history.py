"""Fills a server's database with past cards: 200 that really lived, and copies of their rows.

`python -m tests.benchmarks.history COUNT` does it, for the server whose settings are in the environment.
"""

import copy
import os
import random
import subprocess
import sys
import uuid
from datetime import timedelta
from pathlib import Path

LIVED = 200
DAYS = 28


def fill(server, count, *, chained=False):
    """Applies the shop's matrix, and adds the agent `bot` and the people `fay` and `gus`."""
    command = [sys.executable, "-m", __name__, str(count), *(["chained"] if chained else [])]
    subprocess.run(command, env=server.environment, cwd=Path(__file__).parents[2], check=True)


def _live(dice):
    from admission.card import Card
    from admission.decisions import Decision
    from admission.outcomes import Report
    from admission.preflight import Preflight
    from approvals.services import accounts, admissions, agents, cards, decisions, matrices, outcomes
    from tests.support import shop
    from tests.support.callers import PASSWORD

    matrices.publish(shop.MATRIX, None)
    bot, _token = agents.add_agent(None, "bot", ["production"])
    people = [accounts.add_user(None, name, PASSWORD, groups=["reviewers", "finance"]) for name in ("fay", "gus")]
    for order in range(LIVED):
        body = Card.parse(shop.note(order=order) if order % 2 else shop.refund(dice.randrange(1000), order))
        card, _is_new = cards.submit(bot, body)
        verdict = {
            "decision": "reject" if dice.random() < 0.1 else "approve",
            "reason": "Checked",
            "acknowledged": True,
        }
        for person in people:
            if card.status == "requires_approval":
                card = decisions.decide(card.id, person, Decision.parse(verdict | {"digest": card.state.digest}))
        if card.is_open:
            admissions.admit(card.id, Preflight(attempt="1", digest=card.state.digest, action=body.action), "")
            outcomes.report(card.id, Report.parse({"attempt": "1", "result": "succeeded"}))


def multiply(count, dice, *, with_records=True):
    """Copies the `LIVED` cards that are there, back over `DAYS`."""
    from django.db import connection, transaction

    from approvals import models

    parts = [models.Revision, models.Routing, models.Event, models.Decision, models.Audience, models.Admission]
    cards = list(models.Card.objects.select_related("content"))
    summaries = list(models.Summary.objects.all())
    rows = {model: list(model.objects.exclude(card=None)) for model in parts if with_records}

    def twin(row, shift, **changes):
        new = copy.copy(row)
        new._state.fields_cache = {}
        # A routing keeps its time, by which its evidence was fresh.
        shift *= not isinstance(row, models.Routing)
        times = {name: value - shift for name, value in vars(row).items() if name.endswith("at") and value}
        vars(new).update({"id": None} | times | changes)
        return new

    for _ in range(count // LIVED - 1):
        shift = timedelta(days=dice.uniform(0, DAYS))
        with transaction.atomic():
            contents = models.Content.objects.bulk_create(twin(card.content, shift) for card in cards)
            new = {card.id: (uuid.uuid4(), content.id) for card, content in zip(cards, contents, strict=True)}
            models.Card.objects.bulk_create(
                twin(card, shift, id=new[card.id][0], content_id=new[card.id][1], action=uuid.uuid4().hex)
                for card in cards
            )
            models.Summary.objects.bulk_create(
                twin(row, shift, card_id=new[row.card_id][0], **_spread(row, shift, dice)) for row in summaries
            )
            for model, originals in rows.items():
                model.objects.bulk_create(
                    twin(row, shift, card_id=new[row.card_id][0], content_id=new[row.card_id][1]) for row in originals
                )
    with connection.cursor() as cursor:
        cursor.execute("ANALYZE")


def _chain_afresh():
    """The copies were not written by the services, so the chain must take them as they stand."""
    from approvals.models import ChainHead, ChainLink, append_only
    from approvals.services import chaining

    append_only.lift()
    ChainLink.objects.all().delete()
    ChainHead.objects.all().delete()
    append_only.enforce()
    chaining.start()


def _spread(summary, shift, dice):
    """Equal times would make the figures of Insights cheaper to gather than they really are."""
    waited = None if summary.waited is None else int(dice.lognormvariate(5.5, 1.8))
    return {"submitted": summary.submitted - int(shift.total_seconds()) - dice.randrange(3600), "waited": waited}


if __name__ == "__main__":
    import django

    os.environ["DJANGO_SETTINGS_MODULE"] = "approvals.config.settings"
    django.setup()
    _live(random.Random(1))
    multiply(int(sys.argv[1]), random.Random(2))
    if "chained" in sys.argv:
        _chain_afresh()
