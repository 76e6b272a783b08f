"""Turns a model's tool call into an action, for the adapters and the gateway."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Generic, TypeVar

from secondkey_client._client import Secondkey
from secondkey_client._flow.action import Action
from secondkey_client._flow.admitted import Admitted
from secondkey_client._flow.arguments import to_card_args
from secondkey_client._flow.draft import MAX_RUN_LENGTH
from secondkey_client._protocol.errors import InvalidRequest, Refused
from secondkey_client._protocol.exact_json import MASK, dumps, same_json

PerCall = Callable[[str, dict[str, Any]], Mapping[str, Any] | None]
"""Given a tool's name and arguments, returns keywords for `Secondkey.action`."""

T = TypeVar("T")

Validate = Callable[[dict[str, Any]], tuple[T, Mapping[str, Any]]]
"""Returns what the framework needs to run the tool without validating again, and the same values by name."""


class ToolCalls:
    def __init__(self, client: Secondkey | None, per_call: PerCall | None, options: Mapping[str, Any]) -> None:
        self.client = client or Secondkey()
        self._per_call = per_call
        self._options = options

    def action(
        self,
        tool: str,
        args: Mapping[str, Any],
        *,
        conversation: str,
        call_id: str,
        more_unknowns: Sequence[str] = (),
        **last: Any,
    ) -> Action:
        """Builds the action. The same conversation and call id always lead to the same card, which admits one run."""
        own = self._per_call(tool, dict(args)) if self._per_call else None
        options = {"run": conversation[:MAX_RUN_LENGTH], "editable": True, **self._options, **(own or {}), **last}
        options |= {"key": dumps([conversation, call_id]), "pick_up": True}
        if more_unknowns:
            given = options.get("unknowns") or ()
            options["unknowns"] = [*([given] if isinstance(given, str) else given), *more_unknowns]
        if _contains_mask(args):
            # An edit would hand the tool the mask in place of the secret.
            options["editable"] = False
        return self.client.action(tool, args, **options)


def _contains_mask(value: Any) -> bool:
    if isinstance(value, Mapping):
        return any(map(_contains_mask, [*value, *value.values()]))
    return any(map(_contains_mask, value)) if isinstance(value, list) else value == MASK


class Validated(Generic[T]):
    """A model's arguments, validated before the card is made, for frameworks that validate only inside the tool."""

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
