"""A model's arguments as the tool will get them, for frameworks that validate only inside the tool."""

import dataclasses
from collections.abc import Callable, Mapping, Set
from decimal import Decimal
from typing import Any, Generic, TypeVar

from secondkey_client._admitted import Admitted
from secondkey_client._errors import InvalidRequest, Refused
from secondkey_client._guard import _described
from secondkey_client._json import canonical, dumps, reads_as, snapshot

T = TypeVar("T")

Validate = Callable[[dict[str, Any]], tuple[T, Mapping[str, Any]]]
"""Returns what the framework needs to run the tool without validating again, and the same values by name."""


class Validated(Generic[T]):
    def __init__(self, given: dict[str, Any], validate: Validate[T]) -> None:
        self._given = given
        self._validate = validate
        self._ready, values = validate(dict(given))
        try:
            self.shown: dict[str, Any] = snapshot(_shown(values), "args")
        except (TypeError, ValueError) as error:
            raise InvalidRequest(f"The call did not run, since no card can show it: {error}") from error

    def as_admitted(self, admitted: Admitted) -> T:
        """An edit is validated like the model's own arguments, and runs only if it comes out as approved."""
        if reads_as(self.shown, admitted.args):
            return self._ready
        approved, shown = admitted.args, self.shown
        kept = {name: value for name, value in self._given.items() if name in approved or name not in shown}
        edits = {name: new for name, new in approved.items() if name not in shown or not reads_as(shown[name], new)}
        try:
            ready, values = self._validate(kept | edits)
            fits = reads_as(snapshot(_shown(values), "args"), approved)
        except Exception:  # A tool's own validator may raise anything.
            fits = False
        if fits:
            return ready
        admitted.set_outcome("not_executed", "The tool does not take the edited arguments as they stand.")
        text = f"A reviewer edited the arguments to {dumps(approved)}, which the tool does not take. It did not run."
        raise Refused(f"{text} Card: {admitted.state.url}", code="edit_does_not_fit", state=admitted.state)


def _shown(value: Any) -> Any:
    if hasattr(type(value), "model_fields"):
        # Not model_dump, which leaves out or rewrites fields that the tool does get.
        return _shown(dict(value))
    if dataclasses.is_dataclass(value):
        return {each.name: _shown(getattr(value, each.name)) for each in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return {str(_shown(key)): _shown(item) for key, item in value.items()}
    if isinstance(value, Set):
        # Sorted, so that another process arrives at the same card.
        return sorted(map(_shown, value), key=canonical)
    if isinstance(value, list | tuple):
        return [_shown(item) for item in value]
    plain = _described(value)
    has_own_text = any("__str__" in vars(kind) for kind in type(plain).__mro__[:-1])
    return str(plain) if has_own_text and not isinstance(plain, str | int | float | Decimal) else plain
