import time
from types import SimpleNamespace

import pytest
from secondkey_client import Secondkey
from secondkey_client._flow import approval
from secondkey_client._protocol import api, drivers, retries

from tests.client.scripted import TOKEN, ScriptedServer


@pytest.fixture(autouse=True)
def _no_settings_from_outside(monkeypatch):
    for name in ("URL", "TOKEN", "ENVIRONMENT", "ALLOW_UNSAFE"):
        monkeypatch.delenv(f"SECONDKEY_{name}", raising=False)


@pytest.fixture
def scripted():
    with ScriptedServer() as server:
        yield server


@pytest.fixture
def sleeps(monkeypatch):
    """The client's pauses. They move its clock, and take no time."""
    taken = []
    clock = SimpleNamespace(sleep=taken.append, monotonic=lambda: time.monotonic() + sum(taken))
    for module in (api, drivers, approval, retries):
        monkeypatch.setattr(module, "time", clock)
    return taken


@pytest.fixture
def sk(scripted, sleeps):
    return Secondkey(scripted.url, TOKEN)
