"""The JSON Schema of a question's answer. An agent wrote it, so unlike a tool's it is not trusted.

`schemas` bounds and reads it, `dead_ends` finds where no answer could fit it, and `answers` checks a value against it.
"""
