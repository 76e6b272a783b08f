"""Reads a long list of cards a portion at a time. A count alone is no bound, since one card may be 1 MiB."""

from itertools import accumulate
from typing import Any

from django.db.models import Func, IntegerField, QuerySet

from approvals.models import Card
from approvals.selectors import cards


class _Bytes(Func):
    function = "OCTET_LENGTH"
    output_field = IntegerField()

    def as_sqlite(self, compiler: Any, connection: Any, **_more: Any) -> Any:
        # SQLite has OCTET_LENGTH only from 3.43.
        return self.as_sql(compiler, connection, template="LENGTH(CAST(%(expressions)s AS BLOB))")


def first(ordered: QuerySet[Card], most_cards: int, most_bytes: int) -> tuple[list[Card], bool]:
    """As many whole cards as fit, and at least one. Also says whether more follow."""
    sizes = ordered.prefetch_related(None).values_list("id", _Bytes("content__text") + _Bytes("state_text"))
    found = list(sizes[: most_cards + 1])
    fitting = sum(total <= most_bytes for total in accumulate(size for _id, size in found[:most_cards]))
    ids = [card_id for card_id, _size in found[: max(1, fitting)]]
    # By id alone, so that a card which has just changed leaves no gap, and a search is not run twice.
    by_id = cards.whole().in_bulk(ids)
    return [by_id[each] for each in ids], len(found) > len(ids)
