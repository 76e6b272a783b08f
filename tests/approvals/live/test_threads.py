"""Web threads keep their PostgreSQL connections only for a moment, so that the stop switch always gets one."""

import asyncio
import threading

import pytest
from django.db import connection, connections

from approvals.live.threads import ThreadPool
from approvals.models import Pause
from tests.support.process import TIMEOUT_SECONDS, wait_until


@pytest.mark.skipif(connection.vendor != "postgresql", reason="The tests' database is not PostgreSQL")
@pytest.mark.usefixtures("racing_site")
def test_threads_that_fall_idle_give_their_connections_back():
    # `_submit` does not clean up after a job, so each ends with its connection, as a quick request does.
    threads, together = ThreadPool(None), threading.Barrier(4)

    def query():
        Pause.objects.exists()
        together.wait(TIMEOUT_SECONDS)
        return connections["default"]

    async def burst():
        return await asyncio.gather(*(threads._submit(query) for _ in range(together.parties)))

    databases = asyncio.run(burst())

    assert len(set(databases)) == together.parties
    wait_until(lambda: all(each.connection is None for each in databases), "the connections' return")
