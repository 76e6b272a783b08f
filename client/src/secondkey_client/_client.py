"""The blocking client: performs the steps that the gate decides on."""

import math
import os
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager
from typing import Any, TypeVar, cast

from secondkey_client._admitted import Admitted
from secondkey_client._api import Api
from secondkey_client._draft import Draft
from secondkey_client._gate import Callbacks, Gate
from secondkey_client._http import Http
from secondkey_client._observations import Finding, observe
from secondkey_client._retries import Patience
from secondkey_client._state import CardState
from secondkey_client._steps import Send, Sleep, Steps

T = TypeVar("T")


class Secondkey:
    """One agent's access to a Secondkey server. Threads may share it.

    `url`, `token` and `environment` default to SECONDKEY_URL, SECONDKEY_TOKEN and SECONDKEY_ENVIRONMENT.
    A request may take `request_timeout` seconds, and one that fails is tried again for `retry_for` seconds.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        environment: str | None = None,
        *,
        request_timeout: float = 15,
        retry_for: float = 60,
    ) -> None:
        if not (0 < request_timeout < math.inf and retry_for >= 0):
            raise ValueError("request_timeout must be finite and above 0, and retry_for must be 0 or more.")
        self._http = Http(_required(url, "url"), _required(token, "token"))
        self._environment = environment or os.environ.get("SECONDKEY_ENVIRONMENT") or None
        self._patience = Patience(request_timeout, retry_for)

    def __repr__(self) -> str:
        return f"Secondkey({self._http.url!r}, environment={self._environment!r})"

    def action(
        self,
        tool: str,
        args: Mapping[str, Any] | None = None,
        *,
        timeout: float | None = None,
        read_evidence: Callable[[], Iterable[Mapping[str, Any]]] | None = None,
        revise: Callable[[CardState], Mapping[str, Any] | None] | None = None,
        on_state: Callable[[CardState], object] | None = None,
        **card_fields: Any,
    ) -> AbstractContextManager[Admitted, None]:
        """Submits a card, waits, preflights, runs the `with` block and reports how it ended.

        The block runs only if the server admits this very call. Anything else raises.

        timeout: seconds after which to withdraw the card. By default the wait lasts until the card expires.
        read_evidence: returns evidence as it is now. Called to submit, to refresh, and just before the preflight.
        revise: given a card that needs evidence, returns the fields to add, or None to give up.
        on_state: told of the card once it is submitted, and when its status or content changes before admission.
        """
        if timeout is not None and not timeout >= 0:
            raise ValueError("timeout must be 0 or more seconds, or None.")
        card_fields["environment"] = card_fields.get("environment") or self._environment
        draft = Draft(tool, {} if args is None else args, card_fields)
        return _Action(self._http, Gate(draft, Callbacks(read_evidence, revise, on_state), self._patience, timeout))

    def observe(
        self, card_id: str, effect: Finding, summary: str, evidence: Iterable[Mapping[str, Any]] = ()
    ) -> CardState:
        """Records whether an action took effect. An evidence item without `observed_at` is dated now."""
        return _perform(self._http, observe(Api(self._patience), card_id, effect, summary, evidence))


class _Action:
    def __init__(self, http: Http, gate: Gate) -> None:
        self._http = http
        self._unused = [gate]

    def __enter__(self) -> Admitted:
        # A second entry would repeat the attempt, which the server takes for a lost reply and allows again.
        try:
            self._gate = self._unused.pop()
        except IndexError:
            raise RuntimeError("An action is entered once. Call action() again for another run.") from None
        try:
            self._admitted = _perform(self._http, self._gate.admit())
        except BaseException as error:
            _perform(self._http, self._gate.give_up(error))
            raise
        return self._admitted

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        _perform(self._http, self._gate.report(self._admitted, error))


def _perform(http: Http, steps: Steps[T]) -> T:
    result: object = None
    while True:
        try:
            step = steps.send(result)
        except StopIteration as end:
            return cast(T, end.value)
        result = None
        if isinstance(step, Send):
            result = http.send(step)
        elif isinstance(step, Sleep):
            time.sleep(step.seconds)
        else:
            result = step.function(*step.args)


def _required(given: str | None, name: str) -> str:
    variable = f"SECONDKEY_{name.upper()}"
    if value := (os.environ.get(variable, "") if given is None else given).strip():
        return value
    raise ValueError(f"Secondkey needs a {name}. Pass one, or set {variable}.")
