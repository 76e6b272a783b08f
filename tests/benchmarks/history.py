"""Fills a server's database with past cards: 200 that really lived, and copies of their rows.

`python -m tests.benchmarks.history COUNT` does it, for the server whose settings are in the environment.
"""

import itertools
import os
import random
import subprocess
import sys
import uuid
from pathlib import Path

from django.core.management.color import no_style

LIVED = 200
DAYS = 28


def fill(server, count, *, chained=False):
    """Applies the shop's matrix, and adds the agent `bot` and the people `fay` and `gus`. Returns its token."""
    command = [sys.executable, "-m", __name__, str(count), *(["chained"] if chained else [])]
    return subprocess.check_output(command, env=server.environment, cwd=Path(__file__).parents[2], text=True).strip()


def _live(dice):
    from admission.card import Card
    from admission.decisions import Decision
    from admission.outcomes import Report
    from admission.preflight import Preflight
    from approvals.services import accounts, admissions, agents, cards, decisions, matrices, outcomes
    from tests.support import shop
    from tests.support.callers import PASSWORD

    matrices.publish(shop.MATRIX, None)
    bot, token = agents.add_agent(None, "bot", ["production"])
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
    return token


def multiply(count, dice, *, with_records=True):
    """Copies the `LIVED` cards that are there, back over `DAYS`. In SQL, since Django would take ten times as long."""
    from django.db import connection, transaction

    from approvals import models

    on_postgres = connection.vendor == "postgresql"
    earlier = "{} - twins.shift * interval '1 second'" if on_postgres else "datetime({}, -twins.shift || ' seconds')"

    def copy_rows(model, joined_by="card_id", **changes):
        fields = [each for each in model._meta.fields if each is not model._meta.auto_field or "id" in changes]
        # A routing keeps its time, by which its evidence was fresh.
        times = [] if model is models.Routing else [each.column for each in fields if each.column.endswith("at")]
        changes = {"card_id": "twins.id", "content_id": "twins.content"} | changes
        changes |= {name: earlier.format(f'old."{name}"') for name in times}
        columns = ", ".join(f'"{each.column}"' for each in fields)
        values = ", ".join(changes.get(each.column, f'old."{each.column}"') for each in fields)
        table, twin_of = model._meta.db_table, "original_content" if model is models.Content else "original"
        cursor.execute(
            f"INSERT INTO {table} ({columns}) SELECT {values} FROM twins "
            f"JOIN {table} old ON old.{joined_by} = twins.{twin_of} ORDER BY twins.content"
        )

    with transaction.atomic(), connection.cursor() as cursor:
        _plan_twins(cursor, count, dice, "uuid" if on_postgres else "text")
        copy_rows(models.Content, "id", id="twins.content")
        copy_rows(models.Card, "id", id="twins.id", action="twins.action")
        # Equal times would make the figures of Insights cheaper to gather than they really are.
        submitted, waited = "old.submitted - twins.shift - twins.content % 3600", "old.waited * 0 + twins.waited"
        copy_rows(models.Summary, submitted=submitted, waited=waited)
        if with_records:
            for model in (models.Revision, models.Routing, models.Event, models.Decision, models.Audience):
                copy_rows(model)
            copy_rows(models.Admission)
            copy_rows(models.Mark, action="twins.action")
        for statement in connection.ops.sequence_reset_sql(no_style(), [models.Content]):
            cursor.execute(statement)
    with connection.cursor() as cursor:
        # What autovacuum would have done by then. Nothing gathers statistics on SQLite, so neither do we.
        cursor.execute("VACUUM ANALYZE" if on_postgres else "PRAGMA wal_checkpoint(TRUNCATE)")


def _plan_twins(cursor, count, dice, id_type):
    from approvals import models

    originals = list(models.Card.objects.values_list("id", "content_id"))
    new_content = itertools.count(models.Content.objects.latest("id").id + 1)
    cursor.execute(
        f"CREATE TEMPORARY TABLE twins (original {id_type}, original_content bigint, id {id_type}, content bigint, "
        "action text, shift integer, waited integer)"
    )
    for shift in sorted((dice.randrange(DAYS * 86400) for _ in range(count // LIVED - 1)), reverse=True):
        rows = [
            f"('{card_id.hex}', {content_id}, '{uuid.uuid4().hex}', {next(new_content)}, '{dice.randbytes(32).hex()}', "
            f"{shift}, {int(dice.lognormvariate(5.5, 1.8))})"
            for card_id, content_id in originals
        ]
        cursor.execute(f"INSERT INTO twins VALUES {', '.join(rows)}")


def _chain_afresh():
    """The copies were not written by the services, so the chain must take them as they stand."""
    from approvals.models import ChainHead, ChainLink, append_only
    from approvals.services import chaining

    append_only.lift()
    ChainLink.objects.all().delete()
    ChainHead.objects.all().delete()
    append_only.enforce()
    chaining.start()


if __name__ == "__main__":
    import django

    os.environ["DJANGO_SETTINGS_MODULE"] = "approvals.config.settings"
    django.setup()
    print(_live(random.Random(1)))
    multiply(int(sys.argv[1]), random.Random(2))
    if "chained" in sys.argv:
        _chain_afresh()
