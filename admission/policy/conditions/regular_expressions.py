"""CEL's `matches`, with RE2. A pattern is compiled once, and a search is charged to the step limit before it starts."""

from functools import lru_cache
from typing import Any

import re2  # type: ignore[import-untyped,unused-ignore]

from admission.policy.conditions.runtime import NoValue, StepLimit

_LARGE_PROGRAM = 1000
"""Beyond this many instructions a program has grown by Unicode classes, of which a search visits only a small part."""
_INSTRUCTIONS_IN_A_STEP = 250
"""At worst, a search runs each of its program's instructions for each byte of the text."""
_CARD_PATTERN_BYTES = 1024 * 1024
_MATRIX_PATTERN_BYTES = 8 * 1024 * 1024
_STEPS_TO_REFUSE_A_PATTERN = 50_000


def matches(text: str, pattern: str, step_limit: StepLimit, *, pattern_from_card: bool) -> bool:
    program = _card_program(pattern, step_limit) if pattern_from_card else _matrix_program(pattern)
    if program is None:
        raise NoValue("its regular expression is invalid or too large")
    # As bytes, because the library would otherwise count the characters up to the match.
    encoded = text.encode()
    step_limit.spend(10 + len(encoded) * min(program.programsize, _LARGE_PROGRAM) // _INSTRUCTIONS_IN_A_STEP)
    return program.search(encoded) is not None


def is_valid(pattern: str) -> bool:
    return _matrix_program(pattern) is not None


@lru_cache(maxsize=4096)
def _matrix_program(pattern: str) -> Any:
    return _compile(pattern, _MATRIX_PATTERN_BYTES)


def _card_program(pattern: str, step_limit: StepLimit) -> Any:
    if pattern not in step_limit.card_patterns:
        step_limit.spend(50 * len(pattern))
        program = step_limit.card_patterns[pattern] = _compile(pattern, _CARD_PATTERN_BYTES)
        re2.purge()  # The library's own cache would keep what agents send.
        steps = program.programsize if program else _STEPS_TO_REFUSE_A_PATTERN
        step_limit.spend(min(steps, step_limit.steps_left))
    return step_limit.card_patterns[pattern]


def _compile(pattern: str, memory: int) -> Any:
    options = re2.Options()
    options.max_mem, options.never_capture, options.log_errors = memory, True, False
    try:
        return re2.compile(pattern.encode(), options)
    except re2.error:
        return None
