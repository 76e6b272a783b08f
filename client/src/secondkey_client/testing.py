"""An in-memory stand-in for the server, for tests of your own agent. All of the client's own code still runs."""

from collections.abc import Mapping
from typing import Any

from secondkey_client._client import Secondkey
from secondkey_client._protocol.exact_json import snapshot
from secondkey_client._protocol.fake_server import FakeServer, PlannedDecision
from secondkey_client._protocol.state import CardState, parse

__all__ = ["FakeSecondkey"]


class FakeSecondkey(Secondkey):
    """Decides at once, as the latest matching `will_` call says. A card that none matches expires.

    `tool` is a glob. A review's tool is "review", and a choice's "choice".
    """

    def __init__(self) -> None:
        super().__init__("http://secondkey.invalid", "fake-token", "test", retry_for=0, allow_http=True)
        self._transport = self._server = FakeServer()

    @property
    def cards(self) -> list[CardState]:
        """Every card submitted so far, oldest first."""
        return [parse(each.state()) for each in self._server.cards.values()]

    def will_approve(self, tool: str = "*", *, args: Mapping[str, Any] | None = None) -> None:
        """Approves matching actions and accepts matching reviews. `args` are changes that the reviewer makes first."""
        self._server.plans.append(PlannedDecision(tool, "approve", snapshot(args or {}, "args")))

    def will_reject(self, tool: str = "*", reason: str = "Not this time.") -> None:
        self._server.plans.append(PlannedDecision(tool, "reject", reason))

    def will_choose(self, option: str) -> None:
        self._server.plans.append(PlannedDecision("choice", "choose", option))

    def will_ask(self, tool: str, *questions: str) -> None:
        """Requests evidence on each matching card, before any other decision."""
        self._server.plans.append(PlannedDecision(tool, "request_evidence", questions))

    def will_be_unavailable(self, unavailable: bool = True) -> None:
        self._server.is_down = unavailable
