"""The form with which a person answers a typed question.

`fields` turns the schema into fields, `typed` reads one field's text, `form` builds the answer from what was sent, and
`section` gathers what the page shows, with `hints` for a field and `rows` for an answer that was given.
Whether an answer fits is for `admission` to say.
"""
