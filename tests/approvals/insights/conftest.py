import pytest

from approvals.insights import rules
from tests.approvals.insights.office import Office


@pytest.fixture
def office(site, clock, monkeypatch):
    """Three cards are enough for either list."""
    monkeypatch.setattr(rules, "FEWEST_CARDS", 3)
    monkeypatch.setattr(rules, "FEWEST_TIMED", 3)
    return Office(site, clock)
