from datetime import UTC, datetime

import pytest
import time_machine

from tests.approvals.web.budgets.refunds import Refunds
from tests.support.in_process import Clock


@pytest.fixture
def clock():
    """It is 17:00 on a Tuesday in Berlin, an hour before the office closes."""
    with time_machine.travel(datetime(2030, 1, 8, 16, tzinfo=UTC)) as traveller:
        yield Clock(traveller)


@pytest.fixture
def refunds(clock, site):
    return Refunds(site)


@pytest.fixture
def fay(refunds):
    return refunds.site.person("fay", ["finance"])


@pytest.fixture
def root(refunds):
    return refunds.site.person("root", admin=True)
