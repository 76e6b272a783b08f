import pytest


@pytest.fixture
def ada(site):
    return site.person("ada")


@pytest.fixture
def lin(site):
    return site.person("lin")


@pytest.fixture
def robot(site):
    return site.agent("robot")
