"""The JSON Schema of a tool's arguments.

`keywords` knows its words, and `schemas` reads and walks it. `validation` checks a call against it, unless `work` finds
that too costly. `listed` finds the names and types in it.
"""
