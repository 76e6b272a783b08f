"""One server of each size for all the tests that leave it running. Each test brings its own agent and cards."""

import contextlib
import secrets

import pytest

from tests.support.fixtures import server_factory
from tests.support.timers import MATRIX

SETTINGS = {"SECONDKEY_LOG_LEVEL": "DEBUG", "SECONDKEY_WRITES_PER_MINUTE": "60"}


def _started(server):
    server.apply_matrix(MATRIX)
    server.start()
    server.ada = server.person("ada")
    return server


@pytest.fixture(scope="session")
def embedded(request, tmp_path_factory):
    with server_factory(request, tmp_path_factory) as make:
        yield _started(make("embedded", **SETTINGS))


@pytest.fixture(scope="session")
def larger(request, tmp_path_factory, postgres):
    """Its four processes have 20 database connections between them."""
    with server_factory(request, tmp_path_factory) as make:
        server = make("larger", **SETTINGS)
        with postgres.limited(server.database_url, connections=20) as url, contextlib.closing(server):
            server.settings["SECONDKEY_DATABASE_URL"] = url
            yield _started(server)


@pytest.fixture(params=["embedded", "larger"])
def size(request):
    return request.param


@pytest.fixture
def running(request, size):
    return request.getfixturevalue(size)


@pytest.fixture
def agent(running):
    return running.agent(f"agent-{secrets.token_hex(4)}")
