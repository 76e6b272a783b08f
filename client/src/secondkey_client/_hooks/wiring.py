"""The settings that make a host call the hook."""

import math
from typing import Any

from secondkey_client._hooks.answering import BLOCKED, GRACE_SECONDS
from secondkey_client._hooks.hosts import HOSTS
from secondkey_client._hooks.remedies import program

START_SECONDS = 8


def settings_for(name: str, wait: float) -> dict[str, Any]:
    host = HOSTS[name]

    def calling(seconds: float, tail: str = "", **more: str) -> list[dict[str, Any]]:
        timeout = math.ceil(seconds + GRACE_SECONDS + START_SECONDS) * host.timeout_units_per_second
        command = f"{program()} hook {name} --wait {seconds:g}{tail}"
        # With no matcher, it is called for every tool.
        return [{"hooks": [{"type": "command", "command": command, "timeout": timeout, **more}]}]

    # The shell turns a program that is missing, or cannot start, into a denial.
    before = calling(wait, f" || exit {BLOCKED}", **dict(host.fail_closed_setting))
    others = (*host.after, host.turn_start, host.turn_end, host.session_end)
    return {"hooks": {host.before: before} | {event: calling(0) for event in others if event}}
