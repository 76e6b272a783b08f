"""A PostgreSQL that may be restarted. So it is always a throw-away one, and never SECONDKEY_TEST_POSTGRES_URL."""

import os
import signal
import tempfile
from pathlib import Path

from tests.support import postgres
from tests.support.process import Process


class Cluster:
    def __enter__(self):
        assert postgres._find_binaries(), "PostgreSQL is not installed."
        self._directory = tempfile.TemporaryDirectory(prefix="secondkey-postgres-")
        self.postgres, self._process = postgres._start_cluster(Path(self._directory.name), durable=True)
        return self

    def wait_until_ready(self):
        self._process.wait_for(self.postgres.answers, "PostgreSQL to answer")

    def restart(self, *, immediate):
        """An immediate stop writes nothing out, so the next start recovers from the log as after a crash."""
        self._process.stop(signal.SIGQUIT if immediate else signal.SIGINT)
        owner = os.stat(self._directory.name)
        account = {"user": owner.st_uid, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}
        self._process = Process(self._process.argv, self._process.log_path, cwd=self._directory.name, **account)
        self.wait_until_ready()

    def __exit__(self, *_failure):
        with self._directory:
            self._process.stop(signal.SIGQUIT)
