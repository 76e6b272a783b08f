import contextlib
from ipaddress import ip_network

import pytest

from tests.support.receivers import Listener


@pytest.fixture
def listen():
    """`listen(...)` starts a `Listener`."""
    with contextlib.ExitStack() as cleanup:
        yield lambda *first, **more: cleanup.enter_context(contextlib.closing(Listener(*first, **more)))


@pytest.fixture
def loopback_is_listed(settings):
    settings.WEBHOOK_PRIVATE_NETWORKS = [ip_network("127.0.0.1")]
