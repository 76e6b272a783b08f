"""A proxy in front of the tests' PostgreSQL, which drops a connection at a COMMIT or at its answer."""

import contextlib
import select
import socket
import socketserver
import threading
from urllib.parse import urlsplit


class CommitCutter(socketserver.ThreadingTCPServer):
    """Set `lose` to "commit" or to "answer", and the next one of those is lost with its connection."""

    daemon_threads = True
    lose = None

    def __init__(self, database_url):
        super().__init__(("127.0.0.1", 0), _Relay)
        parts = urlsplit(database_url)
        self.upstream = parts.hostname, parts.port or 5432
        netloc = f"{parts.netloc.rpartition('@')[0]}@127.0.0.1:{self.server_address[1]}"
        self.url = parts._replace(netloc=netloc, query="sslmode=disable").geturl()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_failure):
        self.shutdown()
        self.server_close()


class _Relay(socketserver.BaseRequestHandler):
    def handle(self):
        with socket.create_connection(self.server.upstream) as database, contextlib.suppress(OSError):
            ways = {self.request: (database, "commit"), database: (self.request, "answer")}
            while True:
                source = select.select(list(ways), [], [])[0][0]
                (sink, way), data = ways[source], source.recv(65536)
                if way == self.server.lose and b"COMMIT\0" in data:
                    self.server.lose = None
                    return
                if not data:
                    return
                sink.sendall(data)
