"""Before a tool runs: the call becomes a card, and only an admitted call goes on."""

import contextlib
import os
from collections.abc import Callable
from typing import Any

from secondkey_client._client import Secondkey
from secondkey_client._flow.admitted import Admitted
from secondkey_client._flow.draft import MAX_RUN_LENGTH
from secondkey_client._flow.options import PassiveCallback
from secondkey_client._hooks import edit_targets, recovery_commands, sensitive_reads
from secondkey_client._hooks.events import SHELL_TOOLS, Event, fingerprint
from secondkey_client._hooks.hosts import Host, Reply
from secondkey_client._hooks.outcomes import UNHEARD, Ledger
from secondkey_client._hooks.session_store import Memory
from secondkey_client._hooks.workspace import Workspace
from secondkey_client._protocol import errors
from secondkey_client._protocol.exact_json import dumps

# After these the card may still be of use, so the repeated call must find it.
_UNFINISHED = (errors.Pending, errors.EvidenceNeeded, errors.Paused, errors.Unavailable, errors.Unauthorized)


def decide(host: Host, event: Event, connect: Callable[[], Secondkey], wait: float) -> Reply:
    client, memory = connect(), Memory(event.session)
    if recovery_commands.is_offered(event, memory):
        return {}
    ledger = Ledger(host, event, memory, connect)
    workspace = Workspace(os.environ.get(host.workspace_variable or "") or memory.folder_of_turn() or event.cwd)
    fields = edit_targets.claims(workspace, edit_targets.edited_files(event, event.args))
    if risks := sensitive_reads.of_call(workspace, event, event.args):
        fields["unknowns"] = risks
    if event.tool in SHELL_TOOLS:
        fields["execution"] = {"mode": "shell", "cwd": event.cwd}

    with memory.key_for(fingerprint(repr(client), event.cwd, event.tool, event.args, fields)) as key:
        try:
            admitted = client.action(
                event.tool,
                event.args,
                key=key.text,
                keep_open=True,
                timeout=wait,
                on_state=PassiveCallback(ledger.clear_the_way),
                run=event.session[:MAX_RUN_LENGTH],
                editable=True,
                **fields,
            ).admit()
        except errors.SecondkeyError as error:
            if not isinstance(error, _UNFINISHED):
                key.forget()
            if isinstance(error, errors.AlreadyAdmitted) and error.state and error.state.next == "report":
                # A hook died between its admission and its answer, and its host may have gone ahead.
                ledger.close(error.state.id, UNHEARD)
            return host.deny(recovery_commands.offer(error, memory))
        key.forget()

    files = edit_targets.edited_files(event, admitted.args)
    obstacle = _obstacle(host, event, admitted, edit_targets.claims(workspace, files))
    if obstacle := obstacle or sensitive_reads.obstacle(workspace, event, admitted, risks):
        ledger.close(admitted.state.id, ("not_executed", obstacle, None))
        with contextlib.suppress(errors.SecondkeyError):
            ledger.report()
        wanted = f" The reviewer wants these arguments: {dumps(admitted.args)}" if admitted.edited else ""
        return host.deny(f"{obstacle} It has not run, and a new call asks again.{wanted} Card: {admitted.state.url}")
    ledger.admit(admitted, files)
    return host.let_through(event, admitted)


def _obstacle(host: Host, event: Event, admitted: Admitted, claims: dict[str, Any]) -> str | None:
    if not host.can_run(event.args, admitted.args):
        return "A reviewer removed an argument, which this coding agent cannot do."
    # A link may have moved during the wait, and a revision can replace what the hook stated.
    card = admitted.state.data["card"]
    stated, real = (set(each.get("scope", {}).get("targets", ())) for each in (card, claims))
    if not real <= stated or claims.get("effect") not in (None, card.get("effect")):
        return "The card no longer describes the files that this call would change."
    return None
