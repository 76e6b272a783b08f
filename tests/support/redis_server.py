"""A Redis of one's own, which a test may stop or empty."""

import secrets
import signal

import redis

from tests.support.process import Process, accepts_connections, free_port
from tests.support.programs import require_program


class RedisServer:
    """Saves nothing, so every start is an empty Redis at the same address."""

    def __init__(self, directory):
        self._program = require_program("redis-server", "valkey-server")
        self._directory = directory
        self._port = free_port()
        self._process = None
        self.password = secrets.token_hex(16)
        self.url = f"redis://:{self.password}@127.0.0.1:{self._port}/0"

    def start(self):
        argv = [self._program, "--bind", "127.0.0.1", "--port", self._port, "--save", "", "--appendonly", "no"]
        argv += ["--requirepass", self.password]
        self._process = Process(argv, self._directory / "redis.log", cwd=self._directory)
        self._process.wait_for(lambda: accepts_connections(self._port), "Redis to listen")

    def client(self):
        return redis.Redis.from_url(self.url)

    def hang(self):
        """Suspends Redis, so that its connections stay open and nothing answers on them."""
        self._process.send_signal(signal.SIGSTOP)

    def kill(self):
        if self._process:
            self._process.kill()
