"""The PostgreSQL named by SECONDKEY_TEST_POSTGRES_URL, or else a throw-away cluster."""

import contextlib
import os
import secrets
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

import psycopg
from psycopg import sql

from tests.support.process import Process, free_port
from tests.support.programs import find_program

MISSING = "PostgreSQL is not installed, and SECONDKEY_TEST_POSTGRES_URL is not set"


class Postgres:
    """A server on which the role in `url` may create databases."""

    def __init__(self, url):
        self.url = url

    def create_database(self, *, copy_of=None):
        """Returns the new database's URL. `copy_of` is the URL of one that nobody is connected to."""
        name = f"secondkey_{secrets.token_hex(6)}"
        template = database_name(copy_of) if copy_of else "template0"
        self.execute(sql.SQL("CREATE DATABASE {} TEMPLATE {}").format(sql.Identifier(name), sql.Identifier(template)))
        return urlsplit(self.url)._replace(path=f"/{name}").geturl()

    def drop_database(self, url):
        self.execute(sql.SQL("DROP DATABASE {} WITH (FORCE)").format(sql.Identifier(database_name(url))))

    def count_connections(self, url):
        return self.execute("SELECT count(*) FROM pg_stat_activity WHERE datname = %s", database_name(url))[0]

    @contextlib.contextmanager
    def refusing(self, url):
        """Ends the connections to that database and refuses new ones, as if it had gone."""
        allow = sql.SQL("ALTER DATABASE {} ALLOW_CONNECTIONS {}")
        self.execute(allow.format(sql.Identifier(database_name(url)), False))
        try:
            self.end_connections(url)
            yield
        finally:
            self.execute(allow.format(sql.Identifier(database_name(url)), True))

    def end_connections(self, url):
        ending = "SELECT count(pg_terminate_backend(pid, 5000)) FROM pg_stat_activity WHERE datname = %s"
        return self.execute(ending, database_name(url))[0]

    @contextlib.contextmanager
    def limited(self, url, connections):
        """Gives `url` for a role that may hold only so many connections. No limit binds a superuser."""
        name, password, parts = f"secondkey_{secrets.token_hex(6)}", secrets.token_hex(16), urlsplit(url)
        create = sql.SQL("CREATE ROLE {} LOGIN PASSWORD {} CONNECTION LIMIT {} IN ROLE CURRENT_USER")
        self.execute(create.format(sql.Identifier(name), password, connections))
        try:
            yield parts._replace(netloc=f"{name}:{password}@{parts.netloc.rpartition('@')[2]}").geturl()
        finally:
            self.execute(sql.SQL("DROP ROLE {}").format(sql.Identifier(name)))

    def execute(self, statement, *parameters):
        with psycopg.connect(self.url, autocommit=True) as connection:
            cursor = connection.execute(statement, parameters or None)
            return cursor.fetchone() if cursor.description else None

    def answers(self):
        try:
            return bool(self.execute("SELECT 1"))
        except psycopg.OperationalError:
            return False


def database_name(url):
    return urlsplit(url).path.lstrip("/")


def postgres_is_available():
    return bool(os.environ.get("SECONDKEY_TEST_POSTGRES_URL") or _find_binaries())


@contextlib.contextmanager
def running_postgres(*, durable=False):
    """Gives a running server. `durable` leaves fsync on in a throw-away cluster, which only a benchmark needs."""
    if url := os.environ.get("SECONDKEY_TEST_POSTGRES_URL"):
        yield Postgres(url)
        return
    # Not under pytest's temporary directory, which only its owner may enter.
    with tempfile.TemporaryDirectory(prefix="secondkey-postgres-") as name:
        postgres, process = _start_cluster(Path(name), durable)
        try:
            process.wait_for(postgres.answers, "PostgreSQL to answer")
            yield postgres
        finally:
            process.stop(signal.SIGQUIT)


def _find_binaries():
    # Debian keeps the server's programs off PATH.
    initdb = find_program("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return initdb and Path(initdb).resolve().parent


def _start_cluster(directory, durable):
    binaries, data, port, password = _find_binaries(), directory / "data", free_port(), secrets.token_hex(16)
    password_file = directory / "password"
    password_file.write_text(password)
    options = {"cwd": directory}
    if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
        for path in (directory, password_file):
            shutil.chown(path, "nobody")
        options |= {"user": "nobody", "group": 65534, "extra_groups": []}

    initdb = [binaries / "initdb", "--no-sync", "--encoding=UTF8", "--locale=C", "--auth=scram-sha-256"]
    subprocess.run(
        [*initdb, "--username=secondkey", f"--pwfile={password_file}", data],
        check=True,
        stdout=subprocess.DEVNULL,
        **options,
    )
    settings = ["--listen_addresses=127.0.0.1", "--unix_socket_directories=", f"--fsync={'on' if durable else 'off'}"]
    process = Process([binaries / "postgres", "-D", data, "-p", port, *settings], directory / "log", **options)
    return Postgres(f"postgresql://secondkey:{password}@127.0.0.1:{port}/postgres"), process
