import json
from typing import Any

from django.db import migrations, models
from django.utils import timezone

from approvals.cards import queue_order

_INDEX = models.Index(
    fields=["inbox_key", "run_key", "queue_rank", "id"], condition=models.Q(needs_attention=True), name="inbox_cards"
)


def fill(apps: Any, schema_editor: Any) -> None:
    """Ranks the open cards by their expiry, and adds each one's source to its key."""
    cards = apps.get_model("approvals", "Card").objects.using(schema_editor.connection.alias).filter(is_open=True)
    columns = ("id", "expires_at", "created_at", "inbox_key", "agent_id", "environment", "tool")
    filled = []
    for card_id, expires_at, created_at, key, *source in cards.values_list(*columns):
        parts = json.loads(key or "[]")
        new_key = json.dumps([parts[0], source, *parts[1:]]) if parts else ""
        rank = queue_order.rank(expires_at, created_at, is_urgent=False)
        stored_id = cards.model._meta.pk.get_db_prep_value(card_id, schema_editor.connection)
        filled.append((rank, new_key if len(new_key) <= 1000 else "", stored_id))
    with schema_editor.connection.cursor() as cursor:
        cursor.executemany("UPDATE approvals_card SET queue_rank = %s, inbox_key = %s WHERE id = %s", filled)
    # The sweep reads their evidence and their hours, and folds them into runs.
    now = timezone.now()
    cards.filter(status="requires_approval", due_at__gt=now).update(due_at=now)


def drop_keys(apps: Any, schema_editor: Any) -> None:
    apps.get_model("approvals", "Card").objects.using(schema_editor.connection.alias).update(inbox_key="")


class Migration(migrations.Migration):
    dependencies = [("approvals", "0042_slack_messages")]

    operations = [
        migrations.RemoveIndex("card", "inbox_cards"),
        migrations.AddField("card", "queue_rank", models.BigIntegerField(default=0, db_default=0)),
        migrations.AddField("card", "run_key", models.BigIntegerField(default=0, db_default=0)),
        migrations.AddIndex("card", _INDEX),
        migrations.AddField("delivery", "is_urgent", models.BooleanField(default=False, db_default=False)),
        migrations.AddField("receiver", "is_resting", models.BooleanField(default=False, db_default=False)),
        # Last, since PostgreSQL alters no table whose rows have changed in the same transaction.
        migrations.RunPython(fill, drop_keys),
    ]
