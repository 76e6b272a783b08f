"""Validates a model's arguments before the card is made, for frameworks that validate only inside the tool."""

from collections.abc import Callable, Mapping
from typing import Any, Generic, TypeVar

from secondkey_client._flow.admitted import Admitted
from secondkey_client._flow.arguments import to_card_args
from secondkey_client._protocol.errors import InvalidRequest, Refused
from secondkey_client._protocol.exact_json import dumps, same_json

T = TypeVar("T")

Validate = Callable[[dict[str, Any]], tuple[T, Mapping[str, Any]]]
"""Returns what the framework needs to run the tool without validating again, and the same values by name."""


class Validated(Generic[T]):
    def __init__(self, given: dict[str, Any], validate: Validate[T]) -> None:
        self._given = given
        self._validate = validate
        self._ready, values = validate(dict(given))
        try:
            self.shown = to_card_args(values)
        except (TypeError, ValueError) as error:
            raise InvalidRequest(f"The call did not run, since no card can show it: {error}") from error

    def as_admitted(self, admitted: Admitted) -> T:
        """Returns what to run. An edit is validated like the model's arguments, and must come out as approved."""
        if same_json(self.shown, admitted.args):
            return self._ready
        approved, shown = admitted.args, self.shown
        unchanged = {name: value for name, value in self._given.items() if name in approved or name not in shown}
        edits = {name: new for name, new in approved.items() if name not in shown or not same_json(shown[name], new)}
        try:
            ready, values = self._validate(unchanged | edits)
            fits = same_json(to_card_args(values), approved)
        except Exception:  # A tool's own validator may raise anything.
            fits = False
        if fits:
            return ready
        admitted.set_outcome("not_executed", "The tool does not take the edited arguments as they stand.")
        text = f"A reviewer edited the arguments to {dumps(approved)}, which the tool does not take. It did not run."
        raise Refused(f"{text} Card: {admitted.state.url}", code="edit_does_not_fit", state=admitted.state)
