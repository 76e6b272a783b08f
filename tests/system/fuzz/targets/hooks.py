"""A hook passes on the very call that it was given, finds every file of a patch, and lets no second command by.

Each input is tried as a whole event, as a patch and as a command. Nothing is run or written.
"""

import json
import os
import shlex
import string
from decimal import Decimal

from secondkey_client._hooks import edit_targets, recovery_commands
from secondkey_client._hooks.events import Event, fingerprint
from secondkey_client._hooks.hosts import HOSTS
from secondkey_client._protocol import exact_json

CALL = {"hook_event_name": "PostToolUse", "session_id": "s", "cwd": "/no/such/folder", "tool_name": "Bash"}
SEEDS = [
    json.dumps(CALL | {"tool_input": {"n": [0.1, 1e300, 2**70]}, "tool_response": {"exit_code": 1}}).encode(),
    json.dumps(CALL | {"tool_input": {}, "tool_response": {"llmContent": "Exit Code: 2"}}).encode(),
    json.dumps(CALL | {"hook_event_name": "PostToolUseFailure", "tool_input": {}, "error": "Exit code 3"}).encode(),
    b"*** Begin Patch\r\n*** Update File: a/b\r\n*** Move to: ../c\n+x\n *** Delete File: d\n*** End Patch",
    b"secondkey-agent observe c1 happened --summary 'It'\\''s'\" there\"",
    b"printf %s '{}' | secondkey-agent revise c1 -",
    b"secondkey-agent revise c1 - <<'EOF'\n{\"a\": 1}\nEOF",
]
WORDS = ["*** Add File: ", "\nEOF\n", "$(", "`", "\\'", "; ", " | ", "NaN", "1e999", "\\ud800", "\u2028", "\r", "00000"]
HEADERS = ("*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: ")


class EveryCardOffered:
    def has(self, _verb, _card):
        return True


def check(raw):
    text = raw.decode(errors="replace")
    return any([check_event(raw), check_patch(text), check_command(text)])


def check_event(raw):
    try:
        event = Event(raw)
        call = [event.session, event.tool, event.args]
    except ValueError:
        return False
    sent = exactly(raw)
    assert exactly(exact_json.dumps(call)) == [sent["session_id"], sent["tool_name"], sent["tool_input"]]
    assert fingerprint(*call) == fingerprint(*exact_json.loads(exact_json.dumps(call)))
    for host in HOSTS.values():
        result, _detail, code = host.outcome(event)
        assert code is None or (result == "succeeded") == (code == 0)
        assert code is None or -(2**63) <= code < 2**63, "The server would refuse the report"
    return True


def exactly(text):
    def without_doubles(pairs):
        assert len(dict(pairs)) == len(pairs), "The host may run the other of two values"
        return dict(pairs)

    return json.loads(text, parse_float=Decimal, parse_constant=str, object_pairs_hook=without_doubles)


def check_patch(patch):
    event = Event(json.dumps(CALL | {"tool_name": "apply_patch"}).encode())
    found = edit_targets.edited_files(event, {"command": patch})
    lines = [line.strip() for line in patch.split("\n")]
    named = [line.removeprefix(header) for line in lines for header in HEADERS if line.startswith(header)]
    # With no files, the card says that the edit may reach anything.
    assert not found or {os.path.realpath(os.path.join(event.cwd, name)) for name in named} <= set(found)
    return bool(found)


def check_command(command):
    event = Event(json.dumps(CALL | {"tool_input": {"command": command}}).encode())
    if not recovery_commands.is_offered(event, EveryCardOffered()):
        return False
    line, here_document, body = command.strip(" \n").partition(" <<'EOF'\n")
    if here_document and "'" not in line and '"' not in line:
        assert body.split("\n").index("EOF") == body.count("\n")
    else:
        line = command.strip(" \n")
    words = shlex.split(line)
    pipes = 1 if words[0] == "printf" else 0
    assert acted_on(line) == "|" * pipes
    assert words[4 * pipes] == recovery_commands.NAME
    return True


def acted_on(line):
    """The characters that mean something to a shell."""
    found, quote, characters = "", "", iter(line)
    for character in characters:
        if character == quote:
            quote = ""
        elif quote:
            found += character if quote == '"' and character in "$`\\!" else ""
        elif character in "'\"":
            quote = character
        elif character == "\\":
            next(characters)
        elif character not in string.ascii_letters + string.digits + " _-./%":
            found += character
    return found + quote
