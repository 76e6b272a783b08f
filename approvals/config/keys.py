"""Creates the data directory with its secret key and database file, readable by their owner alone."""

import secrets
import tempfile
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured

from approvals.config.directory import check_servable
from approvals.config.environment import Environment

DATABASE_FILE = "secondkey.sqlite3"
SECRET_KEY_FILE = "secret_key"


def create_missing(environment: Environment) -> None:
    if environment.database_url and environment.secret_key:
        return
    directory = environment.data_dir
    if not environment.database_url:
        check_servable(directory)
    try:
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not environment.secret_key:
            _create_once(directory / SECRET_KEY_FILE, secrets.token_urlsafe(48))
        if not environment.database_url:
            # SQLite gives its journal the mode of this file.
            _create_once(directory / DATABASE_FILE, "")
    except OSError as error:
        raise ImproperlyConfigured(f"The data directory cannot be written: {error}. Set SECONDKEY_DATA_DIR.") from None


def secret_key(environment: Environment) -> str:
    """Returns the secret key, or an empty text before the first start."""
    try:
        return environment.secret_key or (environment.data_dir / SECRET_KEY_FILE).read_text().strip()
    except FileNotFoundError:
        return ""
    except OSError as error:
        raise ImproperlyConfigured(f"The data directory cannot be read: {error}") from None
    except UnicodeDecodeError:
        raise ImproperlyConfigured(f"{environment.data_dir / SECRET_KEY_FILE} is damaged: it is not UTF-8.") from None


def private_files(environment: Environment) -> list[Path]:
    """Returns the files of the data directory that only its owner may read. Some may not exist."""
    names = [] if environment.secret_key else [SECRET_KEY_FILE]
    if not environment.database_url:
        names += [DATABASE_FILE + ending for ending in ("", "-wal", "-shm")]
    return [environment.data_dir / name for name in names]


def fingerprint(key: str) -> str:
    """Returns the hash by which the database recognises its secret key."""
    return sha256(f"secondkey key fingerprint {key}".encode()).hexdigest()


def _create_once(path: Path, text: str) -> None:
    if path.exists():
        return
    # It is linked into place, so that two processes starting together agree on one whole file.
    with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft, suppress(FileExistsError):
        draft.write(text)
        draft.flush()
        path.hardlink_to(draft.name)
