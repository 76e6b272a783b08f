import pytest

from approvals.config import oidc
from tests.approvals.web.accounts.browsing import signed_in
from tests.support.authenticators import running_provider
from tests.support.in_process import URL


@pytest.fixture
def ada(site):
    site.add_user("ada")
    return signed_in(site)


@pytest.fixture(scope="session")
def running():
    with running_provider() as provider:
        yield provider


@pytest.fixture
def configure(running, settings):
    def configure(secret="secret", **more):
        given = {"ISSUER": running.url, "CLIENT_ID": "secondkey", "GROUPS": "eng=Reviewers, sre=on-call"} | more
        settings.OIDC, settings.PUBLIC_URL = oidc.parse(dict.fromkeys(oidc.NAMES, "") | given, secret, URL), URL

    return configure


@pytest.fixture
def provider(running, configure, site):
    configure()
    running.reset()
    return running
