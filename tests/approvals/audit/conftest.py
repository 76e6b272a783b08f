import pytest


@pytest.fixture
def root(site):
    return site.person("root", admin=True)
