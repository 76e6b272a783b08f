"""The matrix file's JSON Schema, for text editors."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from admission.policy.matrix import Matrix


class _AsPeopleWrite(GenerateJsonSchema):
    """The file may give one item in place of a list, and nothing in place of an empty object."""

    def tuple_schema(self, schema: Any) -> JsonSchemaValue:
        many = super().tuple_schema(schema)
        one = many["items"]
        is_list_only = any(name in one.get("$ref", "") for name in ("Rule", "Step", "Sample"))
        return many if is_list_only else {"anyOf": [many, one, {"type": "null"}]}

    def model_schema(self, schema: Any) -> JsonSchemaValue:
        found = super().model_schema(schema)
        return found if found.get("required") else found | {"type": ["object", "null"]}


def schema() -> dict[str, Any]:
    found = Matrix.model_json_schema(schema_generator=_AsPeopleWrite)
    return {"$schema": _AsPeopleWrite.schema_dialect, **found, "title": "Secondkey matrix"}
