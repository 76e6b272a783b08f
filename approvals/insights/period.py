"""A period of whole days up to today, in the reader's time zone."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo
from typing import Self

from django.db.models import BigIntegerField, Case, F, QuerySet, Value, When
from django.db.models.expressions import CombinedExpression, RawSQL
from django.utils import timezone

from approvals.models import Summary

LENGTHS = (7, 30, 90)
DEFAULT_LENGTH = 30
LONGEST = 365
_DAY = 86_400
# Clocks change only on a quarter of an hour.
_STEP = 900


@dataclass(frozen=True)
class Period:
    dates: tuple[date, ...]
    zone: tzinfo

    @classmethod
    def last(cls, days: int) -> Self:
        """Returns the period of this many days that ends with today."""
        today = timezone.localdate()
        return cls(tuple(today - timedelta(days=ago) for ago in reversed(range(days))), timezone.get_current_timezone())

    def summaries(self) -> QuerySet[Summary]:
        # As parameters, PostgreSQL would settle on a cached plan that expects few rows, and takes four times as long.
        start, end = (RawSQL(f"{moment:d}", ()) for moment in (self._start, self._end))
        return Summary.objects.filter(submitted__gte=start, submitted__lt=end)

    def day(self) -> CombinedExpression:
        """Returns SQL for a card's index in `dates`. Django's TruncDate would call Python for each row on SQLite."""
        changes, offset = [], self._offset(self._start)
        for moment in range(self._start, self._end, _STEP):
            if (new := self._offset(moment)) != offset:
                changes.append(When(submitted__lt=moment, then=Value(offset)))
                offset = new
        local = F("submitted") + Case(*changes, default=Value(offset), output_field=BigIntegerField())
        return local / _DAY - (self.dates[0] - date(1970, 1, 1)).days

    @property
    def _start(self) -> int:
        return self._midnight(self.dates[0])

    @property
    def _end(self) -> int:
        return self._midnight(self.dates[-1] + timedelta(days=1))

    def _midnight(self, day: date) -> int:
        return int(datetime.combine(day, time(), self.zone).timestamp())

    def _offset(self, moment: int) -> int:
        return int((datetime.fromtimestamp(moment, self.zone).utcoffset() or timedelta()).total_seconds())
