"""Webhooks from real processes of both sizes, while receivers, workers and Redis fail."""

import signal

import pytest

from tests.support import timers
from tests.support.cards import plain_card
from tests.support.process import wait_until
from tests.support.receivers import TOKEN, add_webhook, answering, hanging

pytestmark = pytest.mark.faults

SETTINGS = {"SECONDKEY_WEBHOOK_PRIVATE_HOSTS": "127.0.0.1", "SECONDKEY_LOG_LEVEL": "DEBUG"}
both_sizes = pytest.mark.parametrize("size", ["embedded", "larger"])


@pytest.fixture
def start(make_server):
    def start(size, workers=1):
        server = make_server(size, **SETTINGS)
        server.apply_matrix(timers.MATRIX)
        server.start(workers=workers) if size == "larger" else server.start()
        server.add_user("root", admin=True)
        server.root, server.robot = server.person("root"), server.agent()
        return server

    return start


def submit(server, count=1):
    return {server.robot.submit(plain_card())["id"] for _ in range(count)}


def wait_until_all_is_sent(server, count):
    query = "SELECT status FROM approvals_delivery"
    wait_until(lambda: server.query(query) == [("sent",)] * count, f"{count} messages to be sent", interval=0.25)


def assert_received(listener, card_ids):
    """Every attempt verifies, and each card has one id and one body, however often it came."""
    assert {each.verified(listener.secret)["data"]["id"] for each in listener.got} == card_ids
    assert len({(each.id, each.body) for each in listener.got}) == len(card_ids)


def attempts_of_the_first(listener):
    return [each.at for each in listener.got if each.id == listener.got[0].id]


@both_sizes
def test_failing_receivers_get_everything_in_the_end_and_delay_nothing(start, listen, size):
    server = start(size, workers=2)
    hangs = [listen(hanging) for _ in range(6)]
    errs, limits = listen(answering(500), answering(500)), listen(answering(429, {"Retry-After": "7"}))
    well = listen()
    everyone = [add_webhook(server.root, each) for each in (*hangs, errs, limits, well)]

    cards = submit(server, 3)
    wait_until(lambda: all(each.got for each in hangs), "the receivers to hang")
    left = timers.leave_one_of_each(server.robot)
    cards |= {timer.card_id for timer in left}
    timers.assert_fire_once(server, server.robot, left)
    wait_until(lambda: len(well.got) == len(cards), "the healthy receiver to be served")
    # No attempt on a hanging receiver has ended yet, so neither the timers nor the healthy one waited for any.
    hung = ", ".join(each.number for each in hangs)
    assert server.query(f"SELECT max(attempts) FROM approvals_delivery WHERE receiver_id IN ({hung})") == [(0,)]
    print("Timers were late by", timers.lateness(server, server.robot, left))

    wait_until_all_is_sent(server, len(cards) * len(everyone))
    for each in everyone:
        assert_received(each, cards)
    assert [len(each.got) - len(cards) for each in everyone] == [1] * 6 + [2, 1, 0]
    assert limits.got[1].at - limits.got[0].at >= 7
    assert "HTTP 429" in server.output
    assert not [secret for secret in (TOKEN, well.secret, well.origin, "Traceback") if secret in server.output]


@both_sizes
def test_a_worker_killed_in_mid_delivery_loses_nothing_nor_does_an_emptied_redis(start, listen, size):
    server = start(size)
    interrupted, well = add_webhook(server.root, listen(hanging)), add_webhook(server.root, listen())
    cards = submit(server, 2)
    wait_until(lambda: interrupted.got, "the delivery to begin")
    wait_until(lambda: len(server.query("SELECT 1 FROM approvals_delivery WHERE status = 'sent'")) == 2, "the others")
    left = timers.leave_to_expire(server.robot)
    cards.add(left[0].card_id)
    if size == "larger":
        server.workers[0].kill()
        cards |= submit(server)
        with server.redis.client() as redis:
            redis.flushall()
    else:
        server.kill()
    # This ends the dead worker's lease early. `test_outbox.py` shows that it runs out by itself.
    server.query("UPDATE approvals_receiver SET ready_at = created_at")
    server.spawn("worker") if size == "larger" else server.start()
    timers.assert_fire_once(server, server.robot, left)

    wait_until_all_is_sent(server, 2 * len(cards))
    assert_received(interrupted, cards)
    assert_received(well, cards)
    assert len(attempts_of_the_first(interrupted)) == 2


def test_messages_go_out_while_redis_is_emptied_and_while_it_is_down(start, listen):
    server = start("larger", workers=2)
    listener, cards = add_webhook(server.root, listen(answering(500))), set()
    with server.redis.client() as redis:
        for _round in range(10):
            cards |= submit(server)
            redis.flushall()
        wait_until(lambda: redis.flushall() and len(listener.got) > len(cards), "the messages", interval=0.1)

    server.redis.kill()
    left = timers.leave_to_expire(server.robot)
    cards.add(left[0].card_id)
    timers.assert_fire_once(server, server.robot, left)
    wait_until_all_is_sent(server, len(cards))
    assert_received(listener, cards)


def test_a_process_that_is_asked_to_stop_finishes_its_message_and_leaves_the_rest(start, listen):
    server = start("embedded")
    slow = add_webhook(server.root, listen(then=answering(204, after=1)))
    cards = submit(server, 20)
    wait_until(lambda: slow.got and not server.query("SELECT 1 FROM approvals_news"), "all of them to wait")
    assert server.processes[0].stop(signal.SIGTERM) == 0
    assert len(slow.got) < len(cards)
    assert server.query("SELECT count(*) FROM approvals_delivery WHERE status = 'sent'") == [(len(slow.got),)]
