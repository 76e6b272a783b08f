"""Bytes that are not UTF-8, anywhere in the data directory, get a message that names the cause."""

import pytest

pytestmark = pytest.mark.faults


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("secondkey.sqlite3", b"For a first card", "The audit log is broken. Record 2 "),
        ("secondkey.sqlite3", b"matrix_published", "The audit log is broken. Record 2 "),
        ("secondkey.sqlite3", b"CREATE TRIGGER", "The database is damaged"),
        ("secondkey.sqlite3", b"SQLite format", "The database is damaged"),
        ("secret_key", None, "secret_key is damaged"),
    ],
)
def test_verifying_names_the_damage(make_server, file, text, message):
    server = make_server()
    if "Record" in message:
        # This links the waiting events, which gives them their numbers.
        server.cli("audit", "checkpoint")
    path = server.data_dir / file
    whole = path.read_bytes()
    assert not text or text in whole
    path.write_bytes(whole.replace(text, text[:-1] + b"\xff") if text else b"\xff" + whole)
    result = server.cli("audit", "verify", check=False)
    assert result.returncode == 1
    assert message in result.stderr
    assert "Traceback" not in result.stderr
