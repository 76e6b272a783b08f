import pytest

pytest_plugins = ["tests.support.fixtures", "tests.support.in_process"]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.parent.name == "browser":
            item.add_marker(pytest.mark.browser)
        if {"db", "transactional_db"}.intersection(item.fixturenames) or item.get_closest_marker("django_db"):
            item.add_marker(pytest.mark.database)
