"""Gives the cards that are already stored the text by which they are found."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from django.db import migrations

from admission.base import jsontext
from approvals.models.search import as_text, values_of

_ROWS_AT_ONCE = 20
"""Few, since each may be a megabyte."""
_DAMAGED = (KeyError, TypeError, ValueError)
"""A damaged card must not stop the upgrade. `secondkey audit verify` names it."""


def fill(apps: Any, editor: Any) -> None:
    search_text, database = apps.get_model("approvals", "SearchText"), editor.connection.alias
    waiting = []
    for card_id, text, erasable in _texts(apps, database):
        waiting += [search_text(card_id=card_id, text=text, erasable=erasable)] if text else []
        if len(waiting) == _ROWS_AT_ONCE:
            search_text.objects.using(database).bulk_create(waiting)
            waiting = []
    search_text.objects.using(database).bulk_create(waiting)


def _texts(apps: Any, database: str) -> Iterator[tuple[Any, str, bool]]:
    def read(model: str, *columns: str, **such: Any) -> Any:
        found = apps.get_model("approvals", model).objects.using(database).filter(**such)
        return found.values_list(*columns).iterator(_ROWS_AT_ONCE)

    for contents in (
        read("Revision", "card_id", "content__text", is_refresh=False),
        read("Outcome", "admission_id", "content__text", content__isnull=False),
        read("Observation", "card_id", "content__text"),
    ):
        for card_id, text in contents:
            with suppress(*_DAMAGED):
                yield card_id, as_text(values_of(jsontext.loads_stored(text))), True
    for card_id, text, is_erased in read("Card", "id", "state_text", "is_erased"):
        with suppress(*_DAMAGED):
            demands = json.loads(text)["demands"]
            rules = [each.get("rule") for each in (*demands["blocks"], *demands["requirements"])]
            yield card_id, as_text([*(() if is_erased else demands["targets"]), *rules, *demands["auto_rules"]]), True
    for card_id, person, reason, details in read("Decision", "card_id", "by__username", "reason", "details"):
        yield card_id, as_text([person, reason, *values_of(details)]), False
    for card_id, data in read("Event", "card_id", "data", type="erased"):
        yield card_id, as_text([data.get("reason")]), False


class Migration(migrations.Migration):
    dependencies = [("approvals", "0024_search_texts")]

    operations = [migrations.RunPython(fill, migrations.RunPython.noop)]
