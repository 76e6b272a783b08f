"""Checks a person's answer against the question's schema, and tells whether two answers agree."""

from hashlib import sha256
from typing import Any

from admission.base import jsontext, limits
from admission.base.errors import FieldError, Invalid, invalid
from admission.base.reasons import gettext_noop as _, phrase
from admission.card import hashes
from admission.policy.arguments import validation
from admission.policy.arguments.schemas import Schema
from admission.policy.questions import schemas

_NOT_ASKED_FOR = _("%(place)s is not something that the question asks for.")


def check(value: Any, written: Schema) -> None:
    """Refuses a value that does not fit, with the place and cause of each fault. None quotes the value."""
    jsontext.check(value, ("value",))
    if len(jsontext.dumps(value).encode()) > limits.ANSWER_BYTES:
        raise invalid("value", detail=phrase("Is larger than the limit of %(most)s bytes.", most=limits.ANSWER_BYTES))
    schema = schemas.read(written)
    if faults := validation.limited(validation.find(value, schema, schemas.validator(schema))):
        raise Invalid([_error(each) for each in faults])


def mark(value: Any, digest: str, hash_key: bytes) -> str:
    """Returns what a vote keeps of its value. It is equal for the same value on the same revision, and on no other."""
    return hashes.keyed(hash_key, sha256(jsontext.canonical([digest, value]).encode()).hexdigest())


def _error(fault: validation.Fault) -> FieldError:
    text = _NOT_ASKED_FOR if fault.text == validation.NOT_TAKEN else fault.text
    return FieldError(("value", *fault.path), phrase(text, **fault.params("value")))
