"""The backup file: a ZIP with a manifest and the database. Its checksums and directory reveal damage or truncation."""

import os
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from pydantic import AwareDatetime, BaseModel, Field, ValidationError

from approvals.operations.backups.checks import Refused

_MANIFEST = "secondkey-backup.json"
# A server opens another name, so unzipping a backup cannot make a data directory with live approvals.
_DATABASE = "snapshot"
_LAYOUT = 1
_LONGEST_MANIFEST = 2**16
_DAMAGE_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError, OverflowError)


class _Header(BaseModel):
    """The fields of a manifest that every later layout will have too."""

    format: Literal["secondkey-backup"] = "secondkey-backup"
    layout: int = _LAYOUT


class Manifest(_Header):
    taken_at: AwareDatetime
    secret_key: str = Field(default="", repr=False)


def write(path: Path, manifest: Manifest, database: Path) -> None:
    path.touch(mode=0o600, exist_ok=False)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(_MANIFEST, manifest.model_dump_json())
        archive.write(database, _DATABASE)


def unpack(path: Path, database: Path) -> Manifest:
    """Extracts the database and returns the manifest. No name from the file ever becomes a path."""
    with _opened(path) as archive:
        with archive.open(_member(archive, _MANIFEST, path)) as source:
            text = source.read(_LONGEST_MANIFEST)
        try:
            if _Header.model_validate_json(text).layout > _LAYOUT:
                raise newer(path)
            manifest = Manifest.model_validate_json(text)
        except ValidationError:
            raise damaged(path) from None
        member = _member(archive, _DATABASE, path)
        if member.file_size > (free := shutil.disk_usage(database.parent).free):
            raise Refused(f"The database takes {member.file_size:,} bytes, and {database.parent} has {free:,} free.")
        with archive.open(member) as source, database.open("wb") as target:
            shutil.copyfileobj(source, target)
    return manifest


def damaged(path: Path) -> Refused:
    return Refused(f"{path} is damaged or cut off. Use another copy.")


def newer(what: object) -> Refused:
    return Refused(f"{what} is from a newer version of Secondkey. Install that version, or a later one.")


@contextmanager
def _opened(path: Path) -> Iterator[zipfile.ZipFile]:
    if not os.path.isfile(path):
        raise Refused(f"{path} is not a file." if os.path.exists(path) else f"There is no file {path}.")
    with path.open("rb") as file:
        # The first member's name is near the start, so even a truncated backup is recognized.
        is_ours = _MANIFEST.encode() in file.read(128)
        try:
            with zipfile.ZipFile(file) as archive:
                if not is_ours and _MANIFEST not in archive.namelist():
                    raise _not_a_backup(path)
                yield archive
        except _DAMAGE_ERRORS:
            raise damaged(path) if is_ours else _not_a_backup(path) from None


def _member(archive: zipfile.ZipFile, name: str, path: Path) -> zipfile.ZipInfo:
    member = archive.getinfo(name) if name in archive.namelist() else None
    if member is None or member.header_offset < 0:
        raise damaged(path)
    is_encrypted = member.flag_bits & 1
    if is_encrypted or member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise damaged(path)
    return member


def _not_a_backup(path: Path) -> Refused:
    return Refused(f"{path} is not a file that `secondkey backup` wrote.")
