"""`backup` and `restore`, on files that are whole and on files that are not."""

import json
import os
import sqlite3
import zipfile
from contextlib import closing

import pytest
from django.core.management import CommandError

from approvals.config import directory
from tests.support import released_data
from tests.support.callers import Agent
from tests.support.in_process import URL, DjangoTransport

MANIFEST = "secondkey-backup.json"
OTHER_KEY = "another-sample-key-for-the-tests-only-0123456789-abcdefghij"
# Each of these restores to the end, which takes a second or two.
slow = pytest.mark.faults


@pytest.fixture
def backup(run_in, sample, tmp_path):
    assert "It holds the secret key" in run_in(tmp_path / "old", "backup", tmp_path / "backup")
    return tmp_path / "backup"


def execute(database, *statements):
    with closing(sqlite3.connect(database, isolation_level=None)) as connection:
        return [connection.execute(each).fetchall() for each in statements][-1]


def repack(path, members=None, **manifest):
    with zipfile.ZipFile(path) as archive:
        held = {name: archive.read(name) for name in archive.namelist()}
    held[MANIFEST] = json.dumps(json.loads(held[MANIFEST]) | manifest)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (held | (members or {})).items():
            archive.writestr(name, content)


def change_database(path, *statements):
    with zipfile.ZipFile(path) as archive:
        (copy := path.with_name("copy")).write_bytes(archive.read("snapshot"))
    execute(copy, *statements)
    repack(path, {"snapshot": copy.read_bytes()})


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


def test_a_restore_keeps_every_card_and_no_approval(run_in, sample, backup, tmp_path):
    assert backup.stat().st_mode & 0o777 == 0o600
    repack(backup, {"../outside": "text"})
    said = run_in(new := tmp_path / "new", "restore", backup)
    assert ("The audit log is whole" in said, "revoke tokens" in said) == (True, True)
    assert sorted(os.listdir(tmp_path)) == ["backup", "new", "old"]
    assert {each.stat().st_mode & 0o077 for each in (new, *new.iterdir())} == {0}
    with released_data.working_in(new):
        bot = Agent(URL, sample["token"], transport=DjangoTransport())
        found = {name: bot.read(card["id"])["status"] for name, card in sample["cards"].items()}
    void = {"approved": "expired", "auto_candidate": "expired"}
    assert found == {name: void.get(was := card["state"]["status"], was) for name, card in sample["cards"].items()}


@pytest.mark.parametrize(
    ("name", "cause"), [("backup", "exists already"), ("old", "is a directory"), ("no/such", "cannot be written")]
)
def test_a_backup_replaces_nothing(run_in, backup, tmp_path, name, cause):
    before = backup.read_bytes()
    with pytest.raises(CommandError, match=cause):
        run_in(tmp_path / "old", "backup", tmp_path / name)
    assert (backup.read_bytes(), sorted(os.listdir(tmp_path))) == (before, ["backup", "old"])


def test_a_backup_of_nothing_makes_nothing(run_in, tmp_path):
    with pytest.raises(CommandError, match="no database"):
        run_in(tmp_path / "missing", "backup", tmp_path / "backup")
    assert not os.listdir(tmp_path)


def test_a_backup_does_not_wait_for_a_writer_or_take_what_is_uncommitted(run_in, sample, tmp_path):
    with closing(sqlite3.connect(tmp_path / "old/secondkey.sqlite3", isolation_level=None)) as writer:
        writer.executescript("PRAGMA journal_mode=WAL; CREATE TABLE marks (n); INSERT INTO marks VALUES (1)")
        writer.executescript("BEGIN IMMEDIATE; INSERT INTO marks VALUES (2)")
        run_in(tmp_path / "old", "backup", tmp_path / "backup")
    with zipfile.ZipFile(tmp_path / "backup") as archive:
        assert execute(archive.extract("snapshot", tmp_path), "SELECT n FROM marks") == [(1,)]


SPOILT = {
    "missing": (os.remove, "no file"),
    "empty": (lambda path: path.write_bytes(b""), "not a file that"),
    "foreign": (lambda path: zipfile.ZipFile(path, "w").close(), "not a file that"),
    "cut off": (lambda path: os.truncate(path, path.stat().st_size - 30), "damaged or cut off"),
    "a bit flipped": (flip_a_bit, "damaged"),
    "no database": (lambda path: repack(path, {"snapshot": "text" * 2000}), "damaged"),
    "newer layout": (lambda path: repack(path, layout=2), "newer version"),
    "newer tables": (
        lambda path: change_database(path, "INSERT INTO django_migrations VALUES (999, 'approvals', '9999_x', '')"),
        "newer version",
    ),
    "no key": (lambda path: repack(path, secret_key=""), "does not hold its secret key"),
}


@pytest.mark.parametrize("fault", SPOILT)
def test_a_bad_file_gets_a_message_and_leaves_nothing(run_in, backup, tmp_path, fault):
    spoil, cause = SPOILT[fault]
    spoil(backup)
    with pytest.raises(CommandError, match=cause):
        run_in(tmp_path / "new/data", "restore", backup)
    assert not (tmp_path / "new").exists()


def test_a_directory_that_is_not_empty_or_in_use_is_left_alone(run_in, backup, tmp_path):
    with pytest.raises(CommandError, match="not empty"):
        run_in(tmp_path / "old", "restore", backup)
    assert sorted(os.listdir(tmp_path / "old")) == ["secondkey.sqlite3", "secret_key"]
    (new := tmp_path / "new").mkdir()
    with directory.lock_exclusive(new), pytest.raises(CommandError, match="in use"):
        run_in(new, "restore", backup)


def test_in_place_begins_no_installation(run_in, tmp_path):
    with pytest.raises(CommandError, match="holds no installation"):
        run_in(tmp_path, "restore", "--in-place")
    assert not os.listdir(tmp_path)


@slow
def test_a_key_from_the_environment_stays_out_and_must_be_the_right_one(run_in, sample, tmp_path, monkeypatch):
    key = (key_file := tmp_path / "old/secret_key").read_text()
    key_file.unlink()
    monkeypatch.setenv("SECONDKEY_SECRET_KEY", key)
    backup = tmp_path / "backup"
    assert "does not hold the secret key" in run_in(tmp_path / "old", "backup", backup)
    assert "is whole" in run_in(tmp_path / "right", "restore", backup)
    assert not (tmp_path / "right/secret_key").exists()

    monkeypatch.setenv("SECONDKEY_SECRET_KEY", OTHER_KEY)
    with pytest.raises(CommandError, match="another secret key"):
        run_in(tmp_path / "wrong", "restore", backup)
    assert not (tmp_path / "wrong").exists()

    monkeypatch.delenv("SECONDKEY_SECRET_KEY")
    run_in(tmp_path / "lost", "restore", backup, "--accept-new-key")
    assert "is whole" in run_in(tmp_path / "lost", "audit", "verify")


@slow
def test_a_broken_log_is_restored_only_on_request(run_in, backup, tmp_path):
    change_database(backup, "UPDATE approvals_chainhead SET position = position + 1")
    with pytest.raises(CommandError, match="audit log is broken"):
        run_in(tmp_path / "new", "restore", backup)
    assert not (tmp_path / "new").exists()
    assert "audit log is broken" in run_in(tmp_path / "new", "restore", backup, "--accept-broken-log")


@slow
def test_an_older_backup_is_migrated(run_in, sample, tmp_path):
    run_in(tmp_path / "old", "migrate", "sessions", "zero")
    run_in(tmp_path / "old", "backup", tmp_path / "backup")
    run_in(tmp_path / "new", "restore", tmp_path / "backup")
    assert "is whole" in run_in(tmp_path / "new", "audit", "verify")


@slow
def test_a_copied_directory_is_voided_in_place(run_in, sample, tmp_path):
    granted = "SELECT count(*) FROM approvals_card WHERE status IN ('approved', 'auto_candidate')"
    assert execute(tmp_path / "old/secondkey.sqlite3", granted) != [(0,)]
    run_in(tmp_path / "old", "restore", "--in-place")
    assert execute(tmp_path / "old/secondkey.sqlite3", granted) == [(0,)]
