"""These tests need the frameworks, so only `make test-adapters` collects them."""

import os

# Before any framework is imported: none may report to its makers.
os.environ |= {
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "LANGSMITH_TRACING": "false",
    "OTEL_SDK_DISABLED": "true",
    "PYDANTIC_AI_NO_VERSION_CHECK": "1",
}
