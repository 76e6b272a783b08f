"""Real servers, real services and small HTTP callers, for tests and benchmarks."""
