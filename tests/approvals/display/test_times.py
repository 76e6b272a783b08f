import zoneinfo
from datetime import datetime, timedelta

import pytest

from approvals.display.wording.times import span, zone_named


@pytest.mark.parametrize(
    ("seconds", "words"),
    [(-5, "0 s"), (59.9, "59 s"), (119, "1 min"), (3600, "1 h"), (13_080, "3 h 38 min"), (90_060, "1 d 1 h")],
)
def test_a_span_is_rounded_down(seconds, words):
    assert span(timedelta(seconds=seconds)) == words


def test_a_browsers_zone_is_known_on_a_system_without_a_zone_database(request):
    request.addfinalizer(zoneinfo.reset_tzpath)
    zoneinfo.reset_tzpath([])
    zoneinfo.ZoneInfo.clear_cache(only_keys=["Asia/Calcutta"])
    assert zone_named("Asia/Calcutta").utcoffset(datetime.fromisoformat("2031-03-04")) == timedelta(hours=5, minutes=30)
