"""A short, seeded run on each size."""

import pytest

from tests.support.postgres import MISSING, _find_binaries
from tests.support.programs import skip_outside_ci
from tests.system.chaos import checker
from tests.system.chaos.installations import FROZEN
from tests.system.chaos.run import run

pytestmark = pytest.mark.faults

# Killing all processes at once is left to the long run, since they are slow to start.
FAULTS = {
    "embedded": ["server killed", FROZEN],
    "larger": [
        "web process killed",
        "worker killed",
        "PostgreSQL restarted, immediate",
        "COMMIT's answer lost",
        "Redis emptied",
        FROZEN,
    ],
}


@pytest.mark.parametrize("size", FAULTS)
def test_every_promise_holds_through_faults(size, tmp_path):
    if size == "larger" and not _find_binaries():
        skip_outside_ci(MISSING)

    # The long grace bounds a hang, and asks no speed of a loaded machine.
    run(size, tmp_path / size, seed=1, operations=500, grace=30, faults=FAULTS[size])

    assert checker.report([tmp_path / size])
