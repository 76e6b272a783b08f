from types import SimpleNamespace

import pytest

pytest_plugins = ["tests.support.fixtures", "tests.support.in_process"]


@pytest.fixture(autouse=True)
def clock_watch(monkeypatch):
    """Tests travel in time, and return. Only one that calls this is to have that taken for a step of the clock."""
    from approvals.cards import clock_steps, continuity

    monkeypatch.setattr(continuity, "_clock", SimpleNamespace(check=lambda: None))
    return lambda: monkeypatch.setattr(continuity, "_clock", clock_steps.Watch())


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.parent.name == "browser" or "browser" in item.fixturenames:
            item.add_marker(pytest.mark.browser)
        if "postgres" in item.fixturenames or "[larger" in item.name:
            item.add_marker(pytest.mark.faults)
        if {"db", "transactional_db"}.intersection(item.fixturenames) or item.get_closest_marker("django_db"):
            item.add_marker(pytest.mark.database)
