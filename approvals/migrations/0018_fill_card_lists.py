from typing import Any

from django.db import migrations
from django.utils import timezone

from admission.base import jsontext
from admission.base.errors import Refusal
from admission.card.document import Card
from admission.state.card_state import CardState
from approvals.cards import list_columns
from approvals.display.values import previews

_BATCH = 1000


def fill(apps: Any, schema_editor: Any) -> None:
    """Fills the new columns with the present code, which can read every card and state that was ever stored."""
    cards, now = apps.get_model("approvals", "Card").objects.using(schema_editor.connection.alias), timezone.now()
    statement = "UPDATE approvals_card SET gist_text = %s, short_state_text = %s WHERE id = %s"
    ids, key = list(cards.values_list("id", flat=True)), cards.model._meta.pk
    for start in range(0, len(ids), _BATCH):
        batch = cards.filter(id__in=ids[start : start + _BATCH]).values_list("id", "content__text", "state_text")
        filled = []
        for card_id, text, state_text in batch.iterator(chunk_size=10):
            try:
                body, state = Card.parse(jsontext.loads_stored(text)), CardState.model_validate_json(state_text)
            except (Refusal, ValueError):
                # A damaged card must not stop the upgrade. `secondkey audit verify` names it.
                continue
            gist = previews.gist(body, state, now).model_dump_json(exclude_defaults=True)
            stored_id = key.get_db_prep_value(card_id, schema_editor.connection)
            filled.append((gist, list_columns.short_state_text(state, state_text), stored_id))
        with schema_editor.connection.cursor() as cursor:
            cursor.executemany(statement, filled)
    # Whether a voter has more to add depends on their groups, which the sweep looks up.
    cards.filter(status="requires_approval", votes__gt=0, due_at__gt=now).update(due_at=now)
    blocks = apps.get_model("approvals", "Claim").objects.exclude(kind="in_flight")
    cards.filter(id__in=blocks.values("card")).update(has_new_claim=True)


class Migration(migrations.Migration):
    dependencies = [("approvals", "0017_card_lists")]

    operations = [migrations.RunPython(fill, migrations.RunPython.noop)]
