"""Processes, Redis and the database go away, and come back."""

import signal
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest

from tests.support.cards import plain_card
from tests.support.process import wait_until
from tests.support.timers import (
    MATRIX,
    assert_fire_once,
    have_fired,
    leave_one_of_each,
    leave_to_escalate,
    leave_to_expire,
)
from tests.support.waiter import Waiter, let_waiters_park

pytestmark = pytest.mark.faults


@pytest.fixture
def stopped(make_server):
    def make(size="larger"):
        server = make_server(size)
        server.apply_matrix(MATRIX)
        return server

    return make


def outlast(timers):
    wait_until(lambda: time.time() > max(timer.due for timer in timers), "the timers to come due")


def readiness(agent):
    return agent.http.get("/readyz").status_code


def test_restart_does_not_lose_the_queue(stopped, size):
    server = stopped(size).start()
    agent = server.agent()
    fired_before = leave_one_of_each(agent)
    assert_fire_once(server, agent, fired_before)
    due_while_down = leave_one_of_each(agent)

    server.kill()
    if size == "larger":
        server.redis.kill()
        server.redis.start()
    outlast(due_while_down)
    server.start()

    assert_fire_once(server, agent, fired_before + due_while_down)
    server.person().decide(due_while_down[0].card_id, "approve")
    assert agent.preflight(due_while_down[0].card_id)["allowed"] is True


def test_deadline_is_not_left_to_the_worker(stopped):
    server = stopped().start(workers=0)
    agent, ada = server.agent(), server.person()
    state = agent.submit(plain_card("expiring"))
    later = leave_to_expire(agent)
    outlast(later)
    assert not have_fired(server, later)

    ada.decide(state["id"], "approve", digest=state["digest"], expect=409)

    assert agent.read(state["id"])["status"] == "expired"
    assert agent.preflight(state["id"], expect=409)["allowed"] is False
    assert Waiter(server.url, agent.token, leave_to_expire(agent)[0].card_id).answer()["status"] == "expired"
    assert readiness(agent) == 503


def test_no_silent_stall_when_the_workers_hang(stopped):
    server = stopped().start(workers=1)
    agent, (worker,) = server.agent(), server.workers

    worker.send_signal(signal.SIGSTOP)
    timers = leave_to_escalate(agent)
    wait_until(lambda: readiness(agent) == 503, "/readyz to fail", interval=0.5)
    worker.send_signal(signal.SIGCONT)

    assert_fire_once(server, agent, timers)
    wait_until(lambda: readiness(agent) == 200, "/readyz to recover")


@pytest.mark.parametrize("outage", ["kill", "hang"])
def test_no_silent_stall_without_redis(stopped, outage):
    server = stopped().start()
    agent, ada = server.agent(), server.person()

    getattr(server.redis, outage)()

    timers, card_id = leave_one_of_each(agent), agent.submit(plain_card())["id"]
    waiter = Waiter(server.second_url, agent.token, card_id)
    let_waiters_park(server.second_url, agent.token, card_id)
    ada.decide(card_id, "reject", reason="No.")
    assert waiter.answer()["status"] == "rejected"
    assert_fire_once(server, agent, timers)

    server.redis.kill()
    server.redis.start()

    with server.redis.client() as redis:
        wait_until(lambda: redis.pubsub_numsub("secondkey:cards")[0][1] == 2, "both web processes to subscribe")
        wait_until(lambda: "cmdstat_brpop" in redis.info("commandstats"), "a worker to read the queue")
    wait_until(lambda: server.output.count("to the workers again") >= 2, "both beats to use Redis")
    assert_fire_once(server, agent, leave_to_escalate(agent))
    assert server.redis.password not in server.output


def test_everything_starts_without_redis(stopped):
    server = stopped()
    server.redis.kill()

    agent = server.start(workers=1).agent()

    assert_fire_once(server, agent, leave_to_expire(agent))
    assert server.stop() == [0, 0, 0]


def test_a_lost_database_gives_503_and_recovers(stopped, postgres):
    server = stopped().start()
    agent, ada = server.agent(), server.person()
    card_id = agent.submit(plain_card())["id"]
    waiter = Waiter(server.second_url, agent.token, card_id)
    let_waiters_park(server.second_url, agent.token, card_id)
    timers = leave_to_expire(agent)

    with postgres.refusing(server.database_url), ThreadPoolExecutor() as threads:
        write = threads.submit(agent.http.post, "/api/v1/cards", json=plain_card())
        page, ready = threads.submit(ada.http.get, "/"), threads.submit(agent.http.get, "/readyz")
        for refused in (write.result(), page.result(), ready.result()):
            assert refused.status_code == 503, refused.url
            assert refused.headers["Retry-After"]
        assert write.result().json()["code"] == "unavailable"
        assert agent.http.get("/healthz").status_code == 200

    wait_until(lambda: readiness(agent) == 200, "/readyz to recover")
    assert_fire_once(server, agent, timers)
    ada.decide(card_id, "approve")
    assert waiter.answer()["status"] == "approved"
    assert urlsplit(server.database_url).password not in server.output


def test_the_first_request_after_a_restart_of_the_database_succeeds(stopped, postgres):
    server = stopped().start(workers=0)
    agent = server.agent()

    def fill_the_pool():
        with ThreadPoolExecutor(8) as threads:
            list(threads.map(lambda _: agent.submit(plain_card()), range(16)))
        return postgres.count_connections(server.database_url) >= 8

    wait_until(fill_the_pool, "the pool to grow")
    postgres.end_connections(server.database_url)

    assert agent.submit(plain_card())["status"] == "requires_approval"
