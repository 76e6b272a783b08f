import io

import pytest
import time_machine
from django.core.management import call_command

from tests.support import released_data


@pytest.fixture
def run_in(django_db_blocker, monkeypatch):
    """Runs a command in this process as if it had been started on that data directory, and returns its output."""
    monkeypatch.delenv("SECONDKEY_SECRET_KEY")

    def run_in(data_dir, *args):
        monkeypatch.setenv("SECONDKEY_DATA_DIR", str(data_dir))
        with released_data.working_in(data_dir):
            call_command(*map(str, args), stdout=(out := io.StringIO()))
        return out.getvalue()

    with django_db_blocker.unblock():
        yield run_in


@pytest.fixture
def sample(tmp_path):
    """The newest kept data directory, as `tmp_path / "old"`, at the time when it was made."""
    expected = released_data.unpack(released_data.RELEASES[-1], tmp_path / "old")
    with time_machine.travel(expected["at"]):
        yield expected
