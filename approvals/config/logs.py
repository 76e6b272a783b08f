"""Keeps what agents wrote out of the log, where an argument may be somebody's secret."""

import logging
import re

# Where pydantic and PostgreSQL quote the value that they refused.
_QUOTED_VALUES = re.compile(r"(?<=input_value=).*(?=, input_type=)|(?<=^DETAIL:  ).*|(?<=^CONTEXT:  ).*", re.MULTILINE)


class Formatter(logging.Formatter):
    def __init__(self) -> None:
        super().__init__("{asctime} {levelname} {name}: {message}", style="{")

    def format(self, record: logging.LogRecord) -> str:
        return _QUOTED_VALUES.sub("(withheld)", super().format(record))
