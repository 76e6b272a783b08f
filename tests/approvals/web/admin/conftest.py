import pytest

from admission.admin.changes import SetSecondAdmin
from approvals.operations import admin_changes


@pytest.fixture
def root(site):
    return site.person("root", groups=[], admin=True)


@pytest.fixture
def second(site, root):
    """Another admin, with the rule on."""
    second = site.person("second", groups=[], admin=True)
    admin_changes.submit(None, SetSecondAdmin(on=True))
    return second
