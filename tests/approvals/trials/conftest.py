import pytest

from tests.approvals.trials.trying import start_trial


@pytest.fixture
def trial(shop, clock):
    """The shop, with its agent on trial for a week."""
    start_trial()
    return shop


@pytest.fixture
def root(site):
    return site.person("root", admin=True)
