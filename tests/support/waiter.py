"""A waiting agent that costs one socket and no thread, so that a test can have thousands."""

import http.client
import json
import select
from urllib.parse import urlsplit

from tests.support.process import TIMEOUT_SECONDS


def let_waiters_park(url, token, card_id):
    """Returns once the waits sent so far are parked.

    Waits are read in order of arrival, so it is enough for a later one to run out.
    """
    Waiter(url, token, card_id, seconds=0.05).answer()


class Waiter:
    """Sends its request at once; `answer` blocks until the server replies."""

    def __init__(self, url, token, card_id, seconds=300):
        self._connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=TIMEOUT_SECONDS)
        headers = {"Authorization": f"Bearer {token}"}
        self._connection.request("GET", f"/api/v1/cards/{card_id}?wait={seconds}", headers=headers)

    @property
    def answered(self):
        poll = select.poll()
        poll.register(self._connection.sock, select.POLLIN)
        return bool(poll.poll(0))

    def answer(self):
        try:
            response = self._connection.getresponse()
            body = response.read()
        finally:
            self.close()
        assert response.status == 200, f"{response.status} {body!r}"
        return json.loads(body)

    def close(self):
        self._connection.close()
