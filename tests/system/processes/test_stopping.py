"""SIGTERM and Ctrl-C answer every waiter, and exit with 0."""

import os
import signal

import pytest

from tests.support.callers import Agent
from tests.support.cards import plain_card
from tests.support.process import accepts_connections, signal_another_thread, wait_until
from tests.support.timers import MATRIX, assert_fire_once, leave_to_expire
from tests.support.waiter import Waiter, let_waiters_park


def sigterm(process):
    process.send_signal(signal.SIGTERM)


def ctrl_c(process):
    """A terminal signals the whole group."""
    os.killpg(process.pid, signal.SIGINT)


def sigterm_in_another_thread(process):
    signal_another_thread(process.pid, signal.SIGTERM)


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.faults)


@pytest.mark.parametrize(
    ("size", "workers", "stop"),
    [
        ("embedded", 1, ctrl_c),
        slow("embedded", 1, sigterm),
        slow("embedded", 2, ctrl_c),
        slow("larger", 1, ctrl_c),
        slow("larger", 2, sigterm),
        slow("larger", 1, sigterm_in_another_thread),
    ],
)
def test_stopping_answers_the_waiters(make_server, size, workers, stop):
    server = make_server(size)
    token = server.add_agent("robot")
    server.start("--workers", workers)
    card_id = server.keep(Agent(server.url, token)).submit(plain_card())["id"]
    waiters = [Waiter(server.url, token, card_id) for _ in range(10)]
    let_waiters_park(server.url, token, card_id)

    for process in server.processes:
        stop(process)

    # A wait that is left until uvicorn's shutdown times out gets a 500.
    assert {waiter.answer()["next"] for waiter in waiters} == {"wait"}
    assert {process.wait() for process in server.processes} == {0}
    assert not accepts_connections(server.port)
    assert "Traceback" not in server.output


@pytest.mark.faults
def test_two_web_processes_share_one_port_and_one_is_replaced(make_server):
    server = make_server()
    server.apply_matrix(MATRIX)
    agent, ada = server.start("--workers", 2).agent(), server.person()

    def serving():
        return {each for each in server.family()[1:] if "spawn_main" in " ".join(each.cmdline())}

    card_id = agent.submit(plain_card())["id"]
    waiters = [Waiter(server.url, agent.token, card_id) for _ in range(20)]
    ada.decide(card_id, "approve")
    assert {waiter.answer()["status"] for waiter in waiters} == {"approved"}

    lost, _kept = serving()
    agent.http.headers["Connection"] = "close"
    agent.read(card_id)
    lost.kill()
    wait_until(lambda: lost not in server.family() and len(serving()) == 2, "a new web process")
    assert_fire_once(server, agent, leave_to_expire(agent))


@pytest.mark.faults
def test_a_worker_stops_cleanly_while_tasks_keep_coming(make_server):
    server = make_server("larger")
    server.cli("migrate")
    server.cli("shell", "--command", "from approvals.worker.tasks import sweep\nfor _ in range(1000): sweep.delay()")
    worker = server.spawn("worker")
    wait_until(lambda: server.query("SELECT swept_at FROM approvals_installation") != [(None,)], "the first task")

    sigterm(worker)

    assert worker.wait() == 0
    assert "Traceback" not in server.output
