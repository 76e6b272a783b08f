from datetime import timedelta

import pytest

from approvals.display.times import span


@pytest.mark.parametrize(
    ("seconds", "words"),
    [(-5, "0 s"), (59.9, "59 s"), (119, "1 min"), (3600, "1 h"), (13_080, "3 h 38 min"), (90_060, "1 d 1 h")],
)
def test_a_span_is_rounded_down(seconds, words):
    assert span(timedelta(seconds=seconds)) == words
