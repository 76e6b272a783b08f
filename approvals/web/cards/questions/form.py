"""Builds an answer from what a person sent, and keeps what they typed beside each error."""

from collections.abc import Iterator
from typing import Any

from django.http import QueryDict
from django.utils.translation import gettext as _

from admission.base.errors import FieldError, Path
from admission.base.reasons import Phrase, reason
from approvals.display.wording.reasons import argument_fault, translated
from approvals.web.cards.questions import hints, typed
from approvals.web.cards.questions.fields import Control, Field

NO_ANSWER = "none"
"""The option that takes a choice back, which a radio button cannot do by itself."""
_LEFT_OUT: Any = object()


class Entry:
    """One field, with what was sent for it."""

    def __init__(self, field: Field, sent: QueryDict) -> None:
        self.field, self.errors = field, list[str]()
        self.members = [Entry(each, sent) for each in field.members]
        self.text, self.chosen = sent.get(field.name, ""), sent.getlist(field.name)
        self.is_meant_empty = f"{field.name}-empty" in sent
        self.asks_if_meant_empty = self.is_meant_empty

    def __iter__(self) -> Iterator["Entry"]:
        yield self
        for member in self.members:
            yield from member

    @property
    def hints(self) -> list[str]:
        return hints.of(self.field)

    @property
    def is_blank(self) -> bool:
        if self.field.control is Control.GROUP:
            return all(each.is_blank and not each.is_meant_empty for each in self.members)
        return self.text in ("", NO_ANSWER) if self.field.options else not self.text.strip()

    def value(self) -> Any:
        """Returns the value. It means nothing if this entry, or one inside it, has errors afterwards."""
        if self.is_blank:
            return self._when_blank()
        try:
            return self._when_filled()
        except ValueError as error:
            self.errors.append(str(error))
            return None

    def add_fault(self, fault: FieldError) -> None:
        """Puts an error of the answer's check by the innermost field that it is about."""
        rest: Path = fault.path[1 + len(self.field.path) :]
        if inner := next((each for each in self.members if each.field.path[-1:] == rest[:1]), None):
            inner.add_fault(fault)
        elif isinstance(fault.detail, Phrase) and "place" in fault.detail.params:
            params = fault.detail.params | self._place(rest)
            self.errors.append(argument_fault(reason("invalid", fault.detail.text, **params)))
        else:
            self.errors.append(translated(fault.detail))

    def _place(self, rest: Path) -> dict[str, object]:
        if rest and self.field.control is Control.LINES:
            return {"place": _("Item %d") % (int(rest[0]) + 1)}
        steps = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in rest)
        return {"place": steps.removeprefix(".") if steps and self.field.control is Control.JSON else _("This answer")}

    def _when_filled(self) -> Any:
        field, text = self.field, self.text.replace("\r\n", "\n").strip()
        if field.control is Control.GROUP:
            values = {each.field.path[-1]: each.value() for each in self.members}
            return {name: value for name, value in values.items() if value is not _LEFT_OUT}
        if field.options:
            picked = [each.value for each in field.options if each.name in self.chosen]
            if len(picked) < len(set(self.chosen)) or (field.control is Control.ONE_OF and len(picked) > 1):
                raise ValueError(_("Select one of the options first."))
            return picked if field.control is Control.SEVERAL_OF else picked[0]
        if field.control is Control.LINES:
            return [typed.read(field.each_line, line.strip()) for line in text.split("\n") if line.strip()]
        return typed.read(field.control, text)

    def _when_blank(self) -> Any:
        field = self.field
        if not field.is_required:
            return _LEFT_OUT
        if field.takes_null and (field.path or self.text == NO_ANSWER):
            return None
        if field.control is Control.GROUP and not field.takes_null:
            value = self._when_filled()
            if field.path or any(each.errors for each in self):
                return value
        else:
            value = None if field.takes_null else self._empty()
        # An empty answer is a real one, and must not be given by overlooking a field.
        self.asks_if_meant_empty = value is not _LEFT_OUT
        if not self.asks_if_meant_empty:
            self.errors.append(_("This field is required."))
        elif not self.is_meant_empty:
            self.errors.append(_("Fill this in, or tick that you mean to leave it empty."))
        return value

    def _empty(self) -> Any:
        part, control = self.field.part, self.field.control
        if control in (Control.SEVERAL_OF, Control.LINES) and not part.get("minItems"):
            return []
        is_free_text = control in (Control.TEXT, Control.LONG_TEXT) and "format" not in part
        return "" if is_free_text and not part.get("minLength") else _LEFT_OUT
