"""A chain of release 0.1.0 whose links were tampered with can be upgraded, and `audit verify` then names the record."""

import sqlite3
from contextlib import closing

import pytest
from django.core.management import CommandError, call_command

from approvals.config import databases, keys
from tests.approvals.operations.backups.test_upgrade import RELEASE, fill_as_the_release_did
from tests.support import released_data

ON_EITHER_DATABASE = """
DROP TRIGGER approvals_chainlink_no_update;
UPDATE approvals_chainlink SET mac = upper(mac) WHERE position = 3;
UPDATE approvals_chainlink SET digest = 'é', hash = 'abc', mac = '' WHERE position = 4;
"""
ONLY_ON_SQLITE = """
UPDATE approvals_chainlink SET digest = CAST(x'ff' AS TEXT), hash = x'00' WHERE position = 5;
UPDATE approvals_chainlink SET position = 'six' WHERE position = 6;
"""


def tamper(data_dir, statements):
    released_data.unpack(RELEASE, data_dir)
    with closing(sqlite3.connect(data_dir / keys.DATABASE_FILE)) as database:
        database.executescript(statements)


def upgrade_and_verify():
    call_command("migrate", verbosity=0)
    with pytest.raises(CommandError, match=r"Record 3 .* was rewritten"):
        call_command("audit", "verify")


def test_on_sqlite(tmp_path, django_db_blocker):
    tamper(tmp_path / "data", ON_EITHER_DATABASE + ONLY_ON_SQLITE)
    with django_db_blocker.unblock(), released_data.working_in(tmp_path / "data"):
        upgrade_and_verify()


def test_a_deleted_event_stops_the_upgrade_with_a_message(tmp_path, django_db_blocker):
    tamper(tmp_path / "data", "DROP TRIGGER approvals_event_no_delete; DELETE FROM approvals_event WHERE id = 3")
    refusal = pytest.raises(CommandError, match=r"is damaged.*'approvals_chainlink' with primary key '3'")
    with django_db_blocker.unblock(), released_data.working_in(tmp_path / "data"), refusal:
        call_command("migrate", verbosity=0)


def test_on_postgresql(tmp_path, django_db_blocker, postgres):
    tamper(tmp_path / "data", ON_EITHER_DATABASE)
    database = databases.postgresql(url := postgres.create_database(), threads=1)
    del database["OPTIONS"]["pool"]
    with django_db_blocker.unblock(), released_data.working_in(tmp_path / "data", database):
        fill_as_the_release_did(tmp_path / "data" / keys.DATABASE_FILE)
        upgrade_and_verify()
    postgres.drop_database(url)
