"""The JSON Schema of a tool's arguments: `schemas` reads and walks it, and `validation` checks a call against it."""
