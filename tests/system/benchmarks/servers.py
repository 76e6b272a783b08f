"""A new, migrated server that leaves nothing behind."""

import contextlib
import tempfile
from pathlib import Path

from tests.support.server import LargerServer, Server


@contextlib.contextmanager
def new_server(postgres):
    with contextlib.ExitStack() as cleanup:
        directory = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="secondkey-bench-")))
        if postgres:
            database_url = postgres.create_database()
            cleanup.callback(postgres.drop_database, database_url)
        server = LargerServer(directory, database_url) if postgres else Server(directory)
        cleanup.callback(server.close)
        # Without the tests' leave, a database that does not flush its commits is refused.
        server.settings["SECONDKEY_ALLOW_UNSAFE"] = ""
        server.cli("migrate")
        yield server
