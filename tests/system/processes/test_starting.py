"""What may and may not start."""

import secrets

import pytest

from tests.support.callers import http_client
from tests.support.server import Server


def test_another_secret_key_refuses_to_start(make_server):
    server = make_server(SECONDKEY_SECRET_KEY=secrets.token_urlsafe(48))

    refused = server.cli("serve", "--port", server.port, check=False)

    assert refused.returncode == 1
    assert "another secret key" in refused.stderr
    assert "Traceback" not in refused.stderr


@pytest.mark.faults
def test_a_worker_with_another_key_starts_only_once_that_key_is_accepted(make_server):
    server = make_server("larger", SECONDKEY_SECRET_KEY=secrets.token_urlsafe(48))
    assert "another secret key" in server.cli("worker", check=False).stderr

    server.cli("migrate", "--accept-new-key")

    with http_client(server.start(workers=1).url) as http:
        assert http.get("/readyz").status_code == 200


@pytest.mark.faults
def test_several_processes_migrate_at_once(request, tmp_path, fork_server, size):
    server = Server(tmp_path, fork_server=fork_server)
    request.addfinalizer(server.close)
    if size == "larger":
        postgres = request.getfixturevalue("postgres")
        url = server.settings["SECONDKEY_DATABASE_URL"] = postgres.create_database()
        request.addfinalizer(lambda: postgres.drop_database(url))

    migrations = [server.spawn("migrate") for _ in range(3)]
    server.start()

    assert [each.wait() for each in migrations] == [0, 0, 0], server.output
    assert server.query("SELECT count(*) FROM approvals_matrixversion") == [(1,)]


@pytest.mark.faults
def test_a_wrong_database_password_is_a_plain_refusal_that_does_not_repeat_it(make_server):
    server, password = make_server("larger"), secrets.token_hex(8)
    host = server.database_url.rpartition("@")[2]
    server.settings["SECONDKEY_DATABASE_URL"] = f"postgresql://nobody:{password}@{host}"

    refused = server.cli("serve", "--port", server.port, check=False)

    assert refused.returncode == 1
    assert "The database does not answer" in refused.stderr
    assert password not in refused.stderr
    assert "Traceback" not in refused.stderr
