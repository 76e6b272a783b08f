"""The form for a schedule: rows of days and times, a time zone, and closed dates."""

import re
import unicodedata
from typing import Any

from django.core.exceptions import ValidationError
from django.utils.dates import WEEKDAYS_ABBR
from django.utils.translation import gettext_lazy as _

from admission.analysis.validation import LIST_SEPARATORS
from admission.base import times
from admission.base.reasons import clipped
from admission.policy.schedules import DAYS, Schedule, parse_hours
from approvals.display.wording.reasons import translated
from approvals.display.wording.schedules import clock_time, runs_of
from approvals.web.editor import fields
from approvals.web.editor.fields import Checkboxes, LongText, Text
from approvals.web.editor.item_forms import ItemForm

_TIME = re.compile(r"([0-9]{1,2}?)(?:[:.h]?([0-5][0-9]))? ?(?:([ap])\.?m\.?)?")


class TimeOfDay(Text):
    """A time such as 9, 09:30 or 6 pm. A browser's own field for times has no 24:00."""

    def clean(self, value: Any) -> str:
        if not (typed := unicodedata.normalize("NFKC", super().clean(value)).lower()):
            return ""
        parts = _TIME.fullmatch(typed)
        if not parts or int(parts[1]) not in (range(1, 13) if parts[3] else range(25)):
            raise ValidationError(_("Write a time such as 09:00 or 18:30."))
        hour = int(parts[1]) % 12 + 12 * (parts[3] == "p") if parts[3] else int(parts[1])
        return f"{hour:02}:{parts[2] or '00'}"


class Dates(LongText):
    def prepare_value(self, value: Any) -> Any:
        return ", ".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        days = []
        for typed in LIST_SEPARATORS.sub(" ", unicodedata.normalize("NFKC", super().clean(value))).split():
            try:
                days.append(times.parse_day(typed).isoformat())
            except ValueError as error:
                raise ValidationError(f"{clipped(typed)}: {translated(error)}") from None
        return list(dict.fromkeys(days))


class ScheduleForm(ItemForm):
    document = Schedule
    placed = ("name", "timezone", "except")

    name = Text(label=_("Name"), required=True, help_text=_("Reviewers and agents see it, such as office."))
    timezone = fields.Zone(
        label=_("Time zone"), required=True, help_text=_("The hours follow the clocks there, in summer and winter.")
    )

    def prepare(self) -> None:
        # Its name is a keyword of Python.
        self.fields["except"] = Dates(
            label=_("Closed on these dates"), help_text=_("Year first, such as 2030-01-01, 2030-12-25.")
        )
        self.add_rows(
            "hours",
            [_row(each) for each in self.initial.get("hours", ())],
            days=Checkboxes(label=_("Days"), choices=WEEKDAYS_ABBR),
            start=TimeOfDay(label=_("From the time")),
            end=TimeOfDay(label=_("Until the time")),
        )

    def clean(self) -> dict[str, Any] | None:
        self.hours: list[str] = []
        spelt = {parse_hours(each): each for each in self.initial.get("hours", ())}
        for row in self.rows["hours"]:
            if not self.errors.keys() & set(row) and (text := self._range(*row)):
                self.hours.append(spelt.get(parse_hours(text), text))
        if not self.hours and not self.errors.keys() & {name for row in self.rows["hours"] for name in row}:
            self.add_error("days_0", _("Tick the days, and give the times."))
        return super().clean()

    def _range(self, days: str, start: str, end: str) -> str | None:
        """Returns a row as the file writes it. A row without days is dropped if it was there before, or is empty."""
        cleaned = self.cleaned_data
        if not cleaned[days] and (self.initial[days] or not (cleaned[start] or cleaned[end])):
            return None
        if lacking := [name for name in (days, start, end) if not cleaned[name]]:
            self.add_error(lacking[0], _("Tick the days, and give the times."))
            return None
        until = "24:00" if cleaned[end] == "00:00" else cleaned[end]
        text = f"{_days(sorted(set(map(int, cleaned[days]))))} {cleaned[start]}-{until}"
        try:
            parse_hours(text)
        except ValueError as error:
            self.add_error(end, translated(error))
            return None
        return text

    def changes(self) -> dict[str, Any]:
        changes = super().changes()
        if self.is_new or self.rows_changed("hours"):
            changes["hours"] = self.hours
        return {key: changes[key] for key in ("timezone", "hours", "except") if key in changes}


def _row(text: str) -> dict[str, Any]:
    hours = parse_hours(text)
    start, end = clock_time(hours.start), clock_time(hours.end)
    return {"days": [str(day) for day in sorted(hours.days)], "start": start, "end": end}


def _days(days: list[int]) -> str:
    """Writes Monday to Wednesday and Friday as `Mon-Wed,Fri`."""
    runs = [[DAYS[day][:3] for day in run] for run in runs_of(days)]
    return ",".join(f"{run[0]}-{run[-1]}" if len(run) > 2 else ",".join(run) for run in runs)
