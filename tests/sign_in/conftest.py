import pytest

from tests.sign_in.browsing import signed_in


@pytest.fixture
def ada(site):
    site.add_user("ada")
    return signed_in(site)
