"""Reads a card, or part of one, from a JSON file as people save it."""

import json
import sys
from decimal import Decimal
from typing import Any, NoReturn

from secondkey_client._protocol.exact_json import refuse_duplicate_keys

# Room for the server's 1 MiB, indented and in UTF-16.
MAX_BYTES = 16 << 20


def read_card(path: str) -> dict[str, Any]:
    """Reads a path, or standard input for `-`. Raises a one-line ValueError that names the file."""
    name = "Standard input" if path == "-" else path
    try:
        with open(0 if path == "-" else path, "rb", closefd=path != "-") as file:
            if file.isatty():
                print("Type the JSON, and end it with Ctrl-D.", file=sys.stderr)
            saved = file.read(MAX_BYTES + 1)
        if not saved.strip() or len(saved) > MAX_BYTES:
            raise ValueError("it is too large for a card" if saved.strip() else "it is empty")
        card = json.loads(
            saved, parse_float=Decimal, parse_constant=_refuse_constant, object_pairs_hook=refuse_duplicate_keys
        )
        return _check_shape(card)
    except OSError as error:
        why = error.strerror
    except UnicodeError:
        why = "it must be saved as UTF-8"
    except json.JSONDecodeError as error:
        why = f"it is not JSON at line {error.lineno}, column {error.colno} ({_explain_syntax_error(error)})"
    except KeyError as error:
        why = f"the key {json.dumps(error.args[0])} occurs twice in one object"
    except RecursionError:
        why = "it is nested too deeply"
    except ArithmeticError:
        why = "a number is out of range"
    except ValueError as error:
        why = str(error)
    raise ValueError(f"{name} cannot be used: {why}.")


def _explain_syntax_error(error: json.JSONDecodeError) -> str:
    """Names the usual mistakes, for which the parser says only what it expected."""
    before, rest = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if rest.startswith("```"):
        return "remove the Markdown fence"
    if rest.startswith(("//", "/*", "#")):
        return "JSON has no comments"
    if rest.startswith(tuple("'\u2018\u2019\u201c\u201d")):
        return "JSON needs straight double quotes"
    if before.endswith(",") and rest.startswith(("}", "]")):
        return "remove the trailing comma before this bracket"
    return error.msg


def _check_shape(card: object) -> dict[str, Any]:
    """Checks only what the client takes apart. The server judges the rest."""
    if not isinstance(card, dict):
        raise ValueError("it must hold one JSON object")
    stated = {name: value for name, value in card.items() if value is not None}
    for name in ("action", "scope", "access", "execution", "unavailable"):
        if not isinstance(stated.get(name, {}), dict):
            raise ValueError(f"'{name}' must be an object")
    if not isinstance(stated.get("evidence", []), list):
        raise ValueError("'evidence' must be a list")
    return stated


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON number")
