"""Describes the three hosts (coding agents): their events, their settings and the form of each answer."""

import re
from abc import ABC, abstractmethod
from typing import Any

from secondkey_client._flow.admitted import Admitted, Result, is_approved
from secondkey_client._hooks.events import SHELL_TOOLS, Event

Reply = dict[str, Any]
Outcome = tuple[Result, str, int | None]
"""The result, its detail and an exit code. It never has the tool's output, which may hold secrets."""

INTERRUPTED: Outcome = ("unknown", "The call was cut off while it ran.", None)
FAILED: Outcome = ("failed", "The coding agent says that the call failed.", None)
RAN: Outcome = ("succeeded", "The coding agent ran the call, and told of no failure.", None)


class Host(ABC):
    before = "PreToolUse"
    after: tuple[str, ...] = ("PostToolUse",)
    turn_start = "UserPromptSubmit"
    turn_end = "Stop"
    session_end: str | None = "SessionEnd"
    settings_file: str
    workspace_variable: str | None = None
    wait = 300
    """Seconds to wait for a person, which leave room within the host's default timeout."""
    timeout_units_per_second = 1
    fail_closed_setting: tuple[tuple[str, str], ...] = ()

    def deny(self, reason: str) -> Reply:
        return _hook_output(self.before, permissionDecision="deny", permissionDecisionReason=reason)

    def answer_admitted(self, event: Event, admitted: Admitted) -> Reply:
        """Skips the host's own check only for a person's approval. An empty answer leaves that check in force."""
        return self.allow(event, admitted.args if admitted.edited else None) if is_approved(admitted) else {}

    @abstractmethod
    def allow(self, event: Event, edited: dict[str, Any] | None = None) -> Reply: ...

    @abstractmethod
    def outcome(self, event: Event) -> Outcome: ...

    def can_run(self, args: dict[str, Any], edited: dict[str, Any]) -> bool:
        return True

    def add_context(self, event: Event, note: str) -> Reply:
        """Adds to what the model reads after a call."""
        return _hook_output(event.name, additionalContext=note) if note else {}


class Claude(Host):
    after = ("PostToolUse", "PostToolUseFailure")
    settings_file = "~/.claude/settings.json"
    workspace_variable = "CLAUDE_PROJECT_DIR"
    fail_closed_setting = (("onFailure", "block"),)

    def allow(self, event: Event, edited: dict[str, Any] | None = None) -> Reply:
        if edited is not None:
            return _hook_output(self.before, permissionDecision="allow", updatedInput=edited)
        # "allow" skips Claude's own prompt, which for these is the whole point of the call.
        if event.tool in ("AskUserQuestion", "ExitPlanMode"):
            return {}
        return _hook_output(self.before, permissionDecision="allow")

    def outcome(self, event: Event) -> Outcome:
        if event.name == "PostToolUse":
            return INTERRUPTED if _response(event).get("interrupted") is True else RAN
        error = str(event.data.get("error"))
        if event.data.get("is_interrupt") or re.match(r"(Exit code \d+\s+)?Command timed out", error):
            return INTERRUPTED
        return _outcome_from_exit_code(event, re.findall(r"\AExit code ([1-9]\d{0,9})", error)) or FAILED


class Codex(Host):
    session_end = None
    settings_file = "~/.codex/hooks.json"

    def allow(self, event: Event, edited: dict[str, Any] | None = None) -> Reply:
        # Codex takes "allow" without new input for a failed hook.
        return {} if edited is None else _hook_output(self.before, permissionDecision="allow", updatedInput=edited)

    def outcome(self, event: Event) -> Outcome:
        if _response(event).get("isError") is True:
            return FAILED
        if type(code := _response(event).get("exit_code")) is int:
            return _outcome_from_exit_code(event, [str(code)]) or RAN
        output = str(event.data.get("tool_response"))
        return _outcome_from_exit_code(event, re.findall(r"\AExit code: (-?\d{1,10})", output)) or RAN


class Gemini(Host):
    before = "BeforeTool"
    after = ("AfterTool",)
    turn_start = "BeforeAgent"
    turn_end = "AfterAgent"
    settings_file = "~/.gemini/settings.json"
    workspace_variable = "GEMINI_PROJECT_DIR"
    wait = 40
    timeout_units_per_second = 1000

    def deny(self, reason: str) -> Reply:
        return {"decision": "deny", "reason": reason}

    def allow(self, event: Event, edited: dict[str, Any] | None = None) -> Reply:
        return {"decision": "allow"} | ({} if edited is None else _hook_output(self.before, tool_input=edited))

    def can_run(self, args: dict[str, Any], edited: dict[str, Any]) -> bool:
        # Gemini merges an edit into the model's arguments, so one that was removed would still run.
        return args.keys() <= edited.keys()

    def outcome(self, event: Event) -> Outcome:
        content = str(_response(event).get("llmContent"))
        if event.tool in SHELL_TOOLS and re.match(r"Command was (automatically )?cancelled", content):
            return INTERRUPTED
        if _response(event).get("error"):
            return FAILED
        return _outcome_from_exit_code(event, re.findall(r"^Exit Code: (-?\d{1,10})$", content, re.MULTILINE)) or RAN


HOSTS: dict[str, Host] = {"claude": Claude(), "codex": Codex(), "gemini": Gemini()}


def _hook_output(event_name: str, **fields: Any) -> Reply:
    return {"hookSpecificOutput": {"hookEventName": event_name, **fields}}


def _response(event: Event) -> dict[str, Any]:
    return response if isinstance(response := event.data.get("tool_response"), dict) else {}


def _outcome_from_exit_code(event: Event, codes: list[str]) -> Outcome | None:
    if not codes or event.tool not in SHELL_TOOLS:
        return None
    code = int(codes[-1])
    if abs(code) >= 2**63:  # The server would refuse the whole report.
        return FAILED
    return "failed" if code else "succeeded", f"The command exited with {code}.", code
