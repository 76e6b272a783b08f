"""A throw-away PostgreSQL with a real replica, which takes over the primary's address when that fails."""

import contextlib
import os
import signal
import subprocess
import tempfile
from pathlib import Path

from tests.support import postgres
from tests.support.process import Process


class ReplicatedPostgres:
    def __enter__(self):
        with contextlib.ExitStack() as cleanup:
            self._directory = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="secondkey-postgres-")))
            self.postgres, self._process = postgres._start_cluster(self._directory, durable=False)
            cleanup.callback(lambda: self._process.stop(signal.SIGQUIT))
            self._process.wait_for(self.postgres.answers, "PostgreSQL to answer")
            self._cleanup = cleanup.pop_all()
        self._replica, self._owner = self._directory / "replica", self._directory.stat().st_uid
        account = {"user": self._owner, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}
        self._options = {"cwd": self._directory} | account
        return self

    def __exit__(self, *_failure):
        self._cleanup.close()

    def replicate(self):
        """Makes the replica, which has all that was committed so far and receives nothing later."""
        copy = [postgres._find_binaries() / "pg_basebackup", "--no-sync", "--checkpoint=fast"]
        subprocess.run([*copy, "-D", self._replica, "-d", self.postgres.url], check=True, **self._options)
        (self._replica / "standby.signal").touch()
        os.chown(self._replica / "standby.signal", self._owner, -1)

    def lose_the_primary(self):
        """Stops the primary, and starts the replica at its address, as a standby."""
        self._process.stop(signal.SIGQUIT)
        argv = list(self._process.argv)
        argv[argv.index("-D") + 1] = self._replica
        self._process = Process(argv, self._process.log_path, **self._options)
        self._process.wait_for(self.postgres.answers, "the replica to answer")

    def promote(self):
        assert self.postgres.execute("SELECT pg_promote()") == (True,)
