"""These tests need the frameworks, so only `make test-adapters` collects them."""

import os

import pytest

from tests.approvals.web.desk import desk_matrix

# Before any framework is imported: none may report to its makers.
os.environ |= {
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "LANGSMITH_TRACING": "false",
    "OTEL_SDK_DISABLED": "true",
    "PYDANTIC_AI_NO_VERSION_CHECK": "1",
}


@pytest.fixture(scope="module")
def ada(shared_server):
    shared_server.apply_matrix(
        desk_matrix({"name": "brief", "tools": ["brief"], "route": "approval", "expire_after": "1s"})
    )
    return shared_server.person("ada")


@pytest.fixture(scope="module")
def robot(shared_server, ada):
    return shared_server.agent()
