"""The two tools with which a model recovers from a refusal: one revises a card, the other records an observation."""

import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from secondkey_client._flow.by_id import amend, observe
from secondkey_client._protocol import errors
from secondkey_client._protocol.api import Api
from secondkey_client._protocol.steps import Steps, Transport, aperform, perform

REVISE, OBSERVE = "secondkey_revise", "secondkey_observe"
SOURCE = "the model's own statement"


@dataclass(frozen=True)
class ModelTool:
    """A tool that belongs to no framework. `call` and `acall` take the model's arguments, and answer it in text."""

    name: str
    description: str
    schema: dict[str, Any]
    _transport: Transport = field(repr=False)
    _steps: Callable[[Mapping[str, Any]], Steps[str]] = field(repr=False)

    def call(self, arguments: Mapping[str, Any]) -> str:
        return perform(self._transport, self._answer(arguments))

    async def acall(self, arguments: Mapping[str, Any]) -> str:
        return await aperform(self._transport, self._answer(arguments))

    def _answer(self, arguments: Mapping[str, Any]) -> Steps[str]:
        try:
            return (yield from self._steps(_validated(arguments, self.schema, "The arguments")))
        except (errors.SecondkeyError, TypeError, ValueError) as error:
            return f"Nothing was recorded. {error}"


def model_tools(transport: Transport, api: Api) -> list[ModelTool]:
    return [
        ModelTool(REVISE, _REVISE_TEXT, _REVISE_SCHEMA, transport, lambda given: _revise(api, given)),
        ModelTool(OBSERVE, _OBSERVE_TEXT, _OBSERVE_SCHEMA, transport, lambda given: _observe(api, given)),
    ]


def told_to_model(error: errors.SecondkeyError) -> str:
    """Returns the error's text, with the next step for a model that has these tools."""
    state = error.state
    if state and isinstance(error, errors.EvidenceNeeded):
        return f"{error} Call {REVISE} with card_id {state.id} to supply it, then make the same call again."
    if state and isinstance(error, errors.EffectUnknown):
        return f"{error} Once you have looked, call {OBSERVE} with card_id {error.card_id}."
    if state and isinstance(error, errors.Expired) and state.data["revision"] > 1:
        return f"{error} To ask again, call {REVISE} with card_id {state.id}, then make the same call again."
    return str(error)


def _revise(api: Api, given: Mapping[str, Any]) -> Steps[str]:
    changes = {name: value for name, value in given.items() if value and name not in ("card_id", "targets")}
    changes["evidence"] = [
        {"source": SOURCE} | item | {"id": item.get("id") or f"stated-{uuid.uuid4().hex[:6]}"}
        for item in given.get("evidence", ())
    ]
    changes["unavailable"] = {each["request"]: each["why"] for each in given.get("unavailable", ())}
    if given.get("targets"):
        changes["scope"] = {"targets": given["targets"]}
    state = yield from amend(api, given["card_id"].strip(), changes)
    if state.next == "revise":
        return f"The card is revised, and still lacks something. {state.message}"
    if state.next in ("wait", "preflight"):
        return "The card is revised. Nothing has run. Now make the refused call again, with the same arguments."
    return f"The card is revised. {state.message}"


def _observe(api: Api, given: Mapping[str, Any]) -> Steps[str]:
    evidence = [{"id": "finding", "summary": given["summary"], "source": SOURCE}]
    state = yield from observe(api, given["card_id"].strip(), given["effect"], given["summary"], evidence)
    return f"The observation is recorded. {state.message}"


def _validated(value: Any, schema: Mapping[str, Any], place: str) -> Any:
    """Checks arguments against the schema, which not every framework does. It drops null, a model's way to omit."""
    if not isinstance(value, {"object": Mapping, "array": list, "string": str}[schema["type"]]):
        raise TypeError(f"{place} must be of the type {schema['type']}.")
    if schema["type"] == "array":
        return [_validated(item, schema["items"], f"Each of {place}") for item in value]
    if schema["type"] == "string":
        return value
    known, stated = schema["properties"], {name: item for name, item in value.items() if item is not None}
    if unknown := [name for name in stated if name not in known]:
        raise ValueError(f"'{unknown[0]}' is not one of: {', '.join(known)}.")
    if missing := [name for name in schema["required"] if name not in stated]:
        raise ValueError(f"'{missing[0]}' is required.")
    return {name: _validated(item, known[name], f"'{name}'") for name, item in stated.items()}


def _text(description: str, **more: Any) -> dict[str, Any]:
    return {"type": "string", "description": description, **more}


def _list(items: dict[str, Any]) -> dict[str, Any]:
    return {"type": "array", "items": items}


def _object(*required: str, **properties: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(required), "additionalProperties": False}


_REVISE_TEXT = (
    "Adds what is missing to an approval card, after a call was refused for lack of evidence. It runs nothing. "
    "State only what you have checked. Afterwards, make the refused call again with the same arguments."
)
_REVISE_SCHEMA = _object(
    "card_id",
    card_id=_text("From the refusal."),
    evidence=_list(
        _object(
            "summary",
            summary=_text("What you found."),
            answers=_list(_text("The id of a request that this answers, such as r1.")),
            id=_text("Only to replace an item of the card, such as a stale one."),
        )
    ),
    unavailable=_list(
        _object("request", "why", request=_text("The id of a request."), why=_text("Why you cannot answer it."))
    ),
    targets=_list(_text("Something that the action touches. Supplies `scope`.")),
    effect=_text(
        "What the action does.",
        enum=["read_only", "reversible_write", "irreversible_write", "sensitive_write", "external"],
    ),
    success_criteria=_list(_text("How to tell that it worked.")),
    stop_conditions=_list(_text("When to stop.")),
    rollback=_text("How to undo it."),
)
_OBSERVE_TEXT = (
    "Records whether an earlier action took effect, after a call was refused because nobody knows. "
    "First look, without changing anything. Never guess: if you cannot tell, say still_unknown."
)
_OBSERVE_SCHEMA = _object(
    "card_id",
    "effect",
    "summary",
    card_id=_text("From the refusal."),
    effect=_text("What you found.", enum=["happened", "not_happened", "still_unknown"]),
    summary=_text("Where you looked, and what was there."),
)
