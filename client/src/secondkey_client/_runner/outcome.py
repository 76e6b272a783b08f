"""What an ending means: for the report, for the person at the terminal, and for the exit code."""

import signal
from dataclasses import dataclass

from secondkey_client._cli.console import NOT_RUN
from secondkey_client._flow.admitted import Result
from secondkey_client._runner.launch import Ending

TIMED_OUT = 124
_BY_SIGNAL = 128


@dataclass(frozen=True)
class Outcome:
    result: Result
    exit_code: int
    remark: str = ""
    cut_off: bool = False


def outcome_of(ending: Ending, interrupt: int | None) -> Outcome:
    """`interrupt` is the signal that the runner itself received."""
    if ending.failure:
        return Outcome("not_executed", NOT_RUN, f"The program was not started. {ending.failure}")
    if ending.code is None:
        return Outcome("unknown", _BY_SIGNAL + signal.SIGKILL, "The process that kept the program was lost.")
    if ending.cut_off == "timeout":
        return Outcome("unknown", TIMED_OUT, "The program ran out of time, and was ended.", cut_off=True)
    if ending.cut_off:
        # Even if it then exited with 0, it had not finished.
        exit_code = _BY_SIGNAL + (interrupt or signal.SIGTERM)
        return Outcome("unknown", exit_code, "The program was interrupted.", cut_off=True)
    if ending.code < 0:
        return Outcome("unknown", _BY_SIGNAL - ending.code, f"The program was killed by signal {-ending.code}.")
    remark = "The program left processes running, which were ended." if ending.strays else ""
    return Outcome("failed" if ending.code else "succeeded", ending.code, remark)
