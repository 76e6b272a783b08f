"""Reads a large table backwards by its primary key, so that a search which no index serves can stop in time."""

import time
from collections.abc import Iterator
from typing import Any

from django.db.models import Max, Min, QuerySet

IDS = 20_000
SECONDS = 1.0


class BackwardScan:
    """Yields the matching ids below `before`, newest first, in batches. `matching` may be replaced on the way."""

    def __init__(self, matching: QuerySet[Any], before: int | None = None, *, at_once: int, few: bool = False) -> None:
        """Pass `few` if an index finds the matching rows. The whole table is then scanned as one range of ids."""
        self.matching, self._at_once = matching, at_once
        everything = matching.model._default_manager
        # Two queries, because SQLite answers only a lone MIN or MAX from the index.
        self._first: int = everything.aggregate(id=Min("id", default=1))["id"]
        after_last: int = everything.aggregate(id=Max("id", default=0))["id"] + 1
        self._reached = min(before or after_last, after_last)
        self._length = after_last if few else IDS

    def __iter__(self) -> Iterator[list[int]]:
        end = time.monotonic() + SECONDS
        while self._reached > self._first:
            start = self._reached - self._length
            within = self.matching.filter(id__gte=start, id__lt=self._reached).order_by("-id")
            ids = list(within.values_list("id", flat=True)[: self._at_once])
            self._reached = ids[-1] if len(ids) == self._at_once else start
            if ids:
                yield ids
            if time.monotonic() > end:
                return

    @property
    def next_before(self) -> int | None:
        """The `before` that continues this scan, or None once it has reached the first row."""
        return self._reached if self._reached > self._first else None
