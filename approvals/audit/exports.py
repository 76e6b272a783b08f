"""Writes the chain as JSON Lines, and verifies such an export with no database at all."""

import json
from collections.abc import Collection, Iterator
from typing import IO, Any

from pydantic import BaseModel, ValidationError

from approvals.audit import chain, checkpoints, reading
from approvals.audit.chain import Broken, Walk
from approvals.audit.checkpoints import Checkpoint
from approvals.audit.verify import checked_lines
from approvals.core import audit_entries

HEADER = {"format": "secondkey-audit", "version": 1}
CHECKPOINT_EVERY = 1000
LONGEST_LINE = 64 * 2**20
_NO_HEADER = (
    "This is no audit export of this version: its first line is missing or different. "
    "An export is JSON Lines, with LF or CRLF at the end of each."
)
_IF_REKEYED = (
    "If the secret key was changed, or the export is of another installation, pass as --key what "
    "`secondkey audit key` printed there when the export was made."
)


class _Record(BaseModel, extra="forbid", strict=True):
    position: int
    entry: dict[str, Any] | None
    contents: list[dict[str, Any]]
    digest: str
    hash: str


def lines() -> Iterator[str]:
    """Yields the whole export, even of a broken chain. The head then names the fault, and `Broken` follows it."""
    yield _json_line(HEADER)
    reached: dict[str, Any] = {"position": 0, "hash": chain.START, "erasures": chain.START}
    fault = None
    try:
        for line in checked_lines(Walk()):
            yield _json_line(line)
            erasures = _with_erasures(reached["erasures"], line["contents"])
            reached = {"position": line["position"], "hash": line["hash"], "erasures": erasures}
            if line["position"] % CHECKPOINT_EVERY == 0:
                yield _json_line({"checkpoint": checkpoints.sign(Checkpoint(use="export", **reached))})
    except Broken as error:
        fault = error
    yield _json_line({"head": checkpoints.sign(Checkpoint(use="export-head", fault=fault and str(fault), **reached))})
    if fault:
        raise fault


def verify(file: IO[bytes], walk: Walk, trusted_keys: Collection[str]) -> tuple[Checkpoint, str]:
    """Verifies an export. Returns its head, and the thumbprint of the key that signed it."""
    values = _values(file)
    if next(values, (0, None))[1] != HEADER:
        raise Broken(_NO_HEADER)
    erasures, signed_up_to, signer = chain.START, 0, None
    for number, value in values:
        if not (isinstance(value, dict) and value.keys() in ({"checkpoint"}, {"head"})):
            erasures = _with_erasures(erasures, _step(walk, number, value))
            continue
        signed, key = _signed(walk, number, *value.values())
        if key not in trusted_keys or signer not in (None, key):
            raise Broken(f"Line {number} is signed by another key: {key}. {_IF_REKEYED}")
        if (signed.hash, signed.erasures) != (walk.hash, erasures):
            raise Broken(f"One of the records {signed_up_to + 1} to {walk.position} was rewritten, or called erased.")
        signed_up_to, signer = walk.position, key
        if signed.use == "export-head":
            if after := next(values, None):
                raise Broken(f"Line {after[0]} was added after the signed head.")
            if signed.fault:
                raise Broken(f"The server found this when it exported: {signed.fault}")
            walk.finish()
            return signed, key
    raise Broken(f"The export is cut off after record {walk.position}: its signed head is missing.")


def _step(walk: Walk, number: int, value: Any) -> list[dict[str, Any]]:
    try:
        record = _Record.model_validate(value)
    except ValidationError:
        raise _unreadable(walk.position, number) from None
    if record.entry is None:
        raise Broken(f"Record {record.position} is missing: its event was deleted, or could not be read.")
    walk.step(record.position, record.entry, record.digest, record.hash)
    try:
        seals = [each["content"] for each in record.entry["records"] if each.get("content")]
        is_whole = seals == [each["seal"] for each in record.contents] and all(map(reading.is_whole, record.contents))
    except (AttributeError, KeyError, TypeError, ValueError):
        is_whole = False
    if not is_whole:
        raise Broken(f"{chain.named(record.position, record.entry)} has content that was changed or removed.")
    return record.contents


def _signed(walk: Walk, number: int, token: Any) -> tuple[Checkpoint, str]:
    try:
        signed, key = checkpoints.read(str(token))
    except ValueError as error:
        raise Broken(f"Line {number}, after record {walk.position}, was changed. {error}") from None
    if signed.position > walk.position:
        raise Broken(f"Record {walk.position + 1} is missing: line {number} signs for {signed.position} records.")
    if signed.position < walk.position:
        raise Broken(f"Record {signed.position + 1} was inserted: line {number} signs for {signed.position} records.")
    return signed, key


def _values(file: IO[bytes]) -> Iterator[tuple[int, Any]]:
    position = 0
    for number, line in enumerate(iter(lambda: file.readline(LONGEST_LINE), b""), 1):
        if line.strip():
            try:
                value = json.loads(line.decode("utf-8-sig"), object_pairs_hook=_without_duplicate_keys)
            except UnicodeDecodeError:
                raise Broken(f"Line {number} is not UTF-8. Save the export as UTF-8.") from None
            except (ValueError, RecursionError):
                raise Broken(_NO_HEADER) if number == 1 else _unreadable(position, number) from None
            yield number, value
            position += isinstance(value, dict) and "position" in value


def _without_duplicate_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Refuses a repeated key, since another reader might take its first value, which no hash covers."""
    if len(value := dict(pairs)) < len(pairs):
        raise ValueError
    return value


def _unreadable(position: int, number: int) -> Broken:
    return Broken(f"Record {position + 1} was changed or cut off: line {number} cannot be read.")


def _with_erasures(so_far: str, given: list[dict[str, Any]]) -> str:
    """Extends the running hash over the erased contents."""
    erased = [each for each in given if "erased_by" in each]
    return audit_entries.digest([so_far, erased]) if erased else so_far


def _json_line(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), default=repr)
