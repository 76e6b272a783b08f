"""A long history, made by copying rows. In SQL, since Django would take ten times as long."""

import itertools
import uuid

from django.core.management.color import no_style
from django.db import connection, transaction

from approvals import models

DAYS = 28


def add_copies(times, dice, *, with_records=True):
    """Of the closed cards that are there, back over `DAYS`."""
    on_postgres = connection.vendor == "postgresql"
    earlier = "{} - twins.shift * interval '1 second'" if on_postgres else "datetime({}, -twins.shift || ' seconds')"

    def copy_rows(model, joined_by="card_id", **changes):
        fields = [each for each in model._meta.fields if each is not model._meta.auto_field or "id" in changes]
        # A routing keeps its time, by which its evidence was fresh.
        moments = [] if model is models.Routing else [each.column for each in fields if each.column.endswith("at")]
        changes = {"card_id": "twins.id", "content_id": "twins.content"} | changes
        changes |= {name: earlier.format(f'old."{name}"') for name in moments}
        columns = ", ".join(f'"{each.column}"' for each in fields)
        values = ", ".join(changes.get(each.column, f'old."{each.column}"') for each in fields)
        table, twin_of = model._meta.db_table, "original_content" if model is models.Content else "original"
        cursor.execute(
            f"INSERT INTO {table} ({columns}) SELECT {values} FROM twins "
            f"JOIN {table} old ON old.{joined_by} = twins.{twin_of} ORDER BY twins.content"
        )

    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SET LOCAL work_mem = '256MB'" if on_postgres else "PRAGMA cache_size = -1000000")
        _plan_twins(cursor, times, dice, "uuid" if on_postgres else "text")
        copy_rows(models.Content, "id", id="twins.content")
        copy_rows(models.Card, "id", id="twins.id", action="twins.action", key="'copy ' || twins.content")
        # Equal times would make the figures of Insights cheaper to gather than they really are.
        submitted, waited = "old.submitted - twins.shift - twins.content % 3600", "old.waited * 0 + twins.waited"
        copy_rows(models.Summary, submitted=submitted, waited=waited)
        if with_records:
            for model in (models.Revision, models.Routing, models.Event, models.Decision, models.Audience):
                copy_rows(model)
            copy_rows(models.Admission)
            copy_rows(models.SearchText)
            copy_rows(models.ActionHistory, action="twins.action")
        for statement in connection.ops.sequence_reset_sql(no_style(), [models.Content]):
            cursor.execute(statement)
        cursor.execute("DROP TABLE twins")


def _plan_twins(cursor, times, dice, id_type):
    originals = list(models.Card.objects.filter(is_open=False).values_list("id", "content_id"))
    new_content = itertools.count(models.Content.objects.latest("id").id + 1)
    cursor.execute(
        f"CREATE TEMPORARY TABLE twins (original {id_type}, original_content bigint, id {id_type}, content bigint, "
        "action text, shift integer, waited integer)"
    )
    for shift in sorted((dice.randrange(DAYS * 86400) for _ in range(times)), reverse=True):
        rows = [
            f"('{card_id.hex}', {content_id}, '{uuid.uuid4().hex}', {next(new_content)}, "
            f"'{dice.randbytes(32).hex()}', {shift}, {int(dice.lognormvariate(5.5, 1.8))})"
            for card_id, content_id in originals
        ]
        cursor.execute(f"INSERT INTO twins VALUES {', '.join(rows)}")
