import pytest


@pytest.fixture
def root(shop):
    return shop.site.person("root", admin=True)


@pytest.fixture
def sam(shop):
    """Another admin."""
    return shop.site.person("sam", admin=True)
