"""New servers for each piece of work, on the one PostgreSQL, and rounds in which they take turns."""

import contextlib
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.system.benchmarks.goals.contenders import Peer, Secondkey
from tests.system.benchmarks.servers import new_server

PEER_PACKAGE = "primarypath-server==1.0.3"
LARGER, TWO_WEBS, EMBEDDED = "PostgreSQL", "PostgreSQL, 2 webs", "SQLite"


def install_peer(directory):
    """Returns its program, or None."""
    subprocess.run([sys.executable, "-m", "venv", directory], check=True)
    installed = subprocess.run([directory / "bin/pip", "install", PEER_PACKAGE], capture_output=True)
    return None if installed.returncode else directory / "bin/primarypath-server"


class Stage:
    def __init__(self, postgres, peer_program):
        self._postgres, self._peer_program = postgres, peer_program
        self.sizes = [LARGER, EMBEDDED] if postgres else [EMBEDDED]

    @contextlib.contextmanager
    def secondkey(self, size):
        with new_server(None if size == EMBEDDED else self._postgres) as server:
            yield _ready(Secondkey(size, server, webs=2 if size == TWO_WEBS else 1))

    @contextlib.contextmanager
    def everyone(self, *, two_webs=False):
        """The peer first, if it is there. All are paused."""
        with contextlib.ExitStack() as cleanup:
            peers = [cleanup.enter_context(self._peer())] if self._peer_program else []
            sizes = [*self.sizes, TWO_WEBS] if two_webs and self._postgres else self.sizes
            yield [*peers, *(cleanup.enter_context(self.secondkey(size)) for size in sizes)]

    @contextlib.contextmanager
    def _peer(self):
        with tempfile.TemporaryDirectory(prefix="secondkey-bench-") as directory, contextlib.ExitStack() as cleanup:
            database_url = self._postgres.create_database()
            cleanup.callback(self._postgres.drop_database, database_url)
            peer = Peer(self._peer_program, Path(directory), database_url)
            cleanup.callback(peer.kill)
            yield _ready(peer)


def _ready(contender):
    contender.start()
    contender.enrol()
    contender.pause()
    return contender


@contextlib.contextmanager
def turn_of(contender):
    contender.resume()
    try:
        yield
    finally:
        contender.pause()


async def in_rounds(contenders, work, rounds):
    """Each contender's figures, by its name. Who goes first changes, since a machine's speed drifts."""
    figures = {each.name: [] for each in contenders}
    for number in range(rounds):
        for contender in contenders[:: -1 if number % 2 else 1]:
            with turn_of(contender):
                figures[contender.name].append(await work(contender))
    return figures
