"""The outbox itself, with a channel that only notes what it is given."""

import threading
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from approvals.core import changes
from approvals.models import Delivery, Event, OutboxEntry, Receiver, sealed
from approvals.notify import delivery, delivery_threads, dispatch
from approvals.notify.channels.base import Channel, Message, NotSent
from approvals.notify.channels.registry import CHANNELS


class Post:
    def __init__(self):
        self.got, self.on_send = [], lambda receiver, topics: None

    def address(self, events, receivers):
        if any(each.type == "faulty" for each in events):
            raise KeyError("secret-token")
        return [Delivery(receiver=to, event=each, topic=each.type) for each in events for to in receivers]

    def compose(self, receiver, offered):
        carried = [each for each in offered if each.topic != "moot"]

        def send():
            self.on_send(receiver, [each.topic for each in carried])
            self.got.append((receiver.name, [each.topic for each in carried]))
            return "fine"

        return Message(carried, send) if carried else None


@pytest.fixture
def post(racing_site, monkeypatch):
    post = Post()
    dispatch.dispatch()
    monkeypatch.setitem(CHANNELS, "webhook", Channel(post.address, post.compose))
    rests = (timedelta(seconds=20), timedelta(minutes=1))
    monkeypatch.setitem(CHANNELS, "apprise", Channel(post.address, post.compose, 100, rests))
    return post


def receiver(name="one", kind="webhook", **more):
    return Receiver.objects.create(kind=kind, name=name, **more)


def happen(*types):
    for each in types:
        changes.record(each, None)
    dispatch.dispatch()


def refuse(error):
    def on_send(receiver, topics):
        raise error

    return on_send


def statuses():
    return dict(Delivery.objects.values_list("topic", "status"))


def test_an_event_that_is_rolled_back_is_never_dispatched(post):
    def fail():
        with changes.changing():
            changes.record("undone", None)
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        fail()
    assert not OutboxEntry.objects.exists()


def test_a_delivery_is_marked_sent_only_afterwards(post):
    receiver()
    happen("a")
    seen = []
    post.on_send = lambda *_: seen.append(statuses())
    delivery_threads.drain("webhook")
    assert (seen, statuses()) == ([{"a": "waiting"}], {"a": "sent"})


def test_two_workers_that_dispatch_the_same_entries_double_nothing(post, monkeypatch):
    receiver()
    changes.record("a", None)

    def overtaken(events, receivers):
        monkeypatch.setitem(CHANNELS, "webhook", Channel(post.address, post.compose))
        dispatch.dispatch()
        return post.address(events, receivers)

    monkeypatch.setitem(CHANNELS, "webhook", Channel(overtaken, post.compose))
    dispatch.dispatch()
    assert Delivery.objects.count() == 1


def test_a_faulty_event_holds_up_no_other(post):
    receiver()
    happen("a", "faulty", "b")
    delivery_threads.drain("webhook")
    assert statuses() == {"a": "sent", "faulty": "failed", "b": "sent"}


def test_retries_back_off(post, clock):
    receiver()
    happen("a")
    post.on_send = refuse(NotSent("500"))
    attempts = []
    for _second in range(30):
        delivery_threads.drain("webhook")
        attempts.append(Delivery.objects.get().attempts)
        clock.advance("1s")
    assert (attempts[0], attempts[3], attempts[12], attempts[-1]) == (1, 2, 3, 4)


def test_retry_after_holds_back_every_message_to_that_receiver(post, clock):
    receiver()
    happen("a", "b")
    post.on_send = refuse(NotSent("429", timedelta(minutes=10)))
    delivery_threads.drain("webhook")
    post.on_send = lambda *_: None
    clock.advance("9m")
    delivery_threads.drain("webhook")
    assert post.got == []
    clock.advance("61s")
    delivery_threads.drain("webhook")
    assert statuses() == {"a": "sent", "b": "sent"}


def test_a_message_that_is_always_refused_lets_the_others_by(post, clock):
    receiver()
    happen("bad", "good")
    post.on_send = lambda to, topics: topics == ["bad"] and refuse(NotSent("422"))(to, topics)
    delivery_threads.drain("webhook")
    clock.advance("3s")
    delivery_threads.drain("webhook")
    assert statuses() == {"bad": "waiting", "good": "sent"}


def test_the_receiver_of_a_dead_worker_goes_to_another(post, clock):
    receiver()
    happen("a")
    assert delivery.lease(Receiver.objects.get())
    delivery_threads.drain("webhook")
    assert post.got == []
    clock.advance("31s")
    delivery_threads.drain("webhook")
    assert post.got == [("one", ["a"])]


def test_a_burst_becomes_ever_fewer_messages_and_then_starts_afresh(post, clock):
    receiver(kind="apprise")
    for _tick in range(10):
        happen("a")
        delivery_threads.drain("apprise")
        clock.advance("10s")
    assert [len(topics) for _name, topics in post.got] == [1, 2, 6]
    clock.advance("5m")
    delivery_threads.drain("apprise")
    assert Receiver.objects.get().ready_at - timezone.now() <= timedelta(seconds=20)


def test_what_is_no_longer_worth_sending_is_dropped(post):
    receiver(kind="apprise")
    happen("moot", "a")
    delivery_threads.drain("apprise")
    assert statuses() == {"moot": "dropped", "a": "sent"}


def test_a_library_s_error_text_is_neither_kept_nor_logged(post, caplog):
    receiver()
    happen("a")
    post.on_send = refuse(OSError("https://chat.example/secret-token"))
    delivery_threads.drain("webhook")
    assert Delivery.objects.get().detail == "OSError"
    assert "OSError" in caplog.text
    assert "secret-token" not in caplog.text


def test_threads_do_not_pile_up_behind_one_that_waits_for_the_database(post, monkeypatch):
    receiver()
    happen("a")
    monkeypatch.setattr(delivery_threads, "_SECONDS_TO_CHOOSE", 0)
    with delivery_threads._choosing:
        delivery_threads.drain("webhook")
    assert post.got == []

    delivery_threads.drain("webhook")
    assert post.got == [("one", ["a"])]


def test_failing_receivers_that_hang_leave_threads_for_the_others(post):
    for number in range(delivery_threads.PER_CHANNEL):
        receiver(f"dead{number}", failures=1)
    happen("a")
    release, hanging = threading.Event(), threading.Semaphore(0)
    post.on_send = lambda to, _topics: to.failures and (hanging.release(), release.wait(60))

    def drain():
        delivery_threads.drain("webhook")
        connection.close()

    threads = [threading.Thread(target=drain) for _ in range(delivery_threads.PER_CHANNEL // 2)]
    try:
        for thread in threads:
            thread.start()
            assert hanging.acquire(timeout=30)
        receiver("well")
        happen("b")
        delivery_threads.drain("webhook")
        assert post.got == [("well", ["b"])]
    finally:
        Receiver.objects.update(is_active=False)
        release.set()
        for thread in threads:
            thread.join()


def test_it_gives_up_after_days_can_send_again_and_forgets_after_a_month(post, clock):
    receiver()
    happen("a")
    first_id = Delivery.objects.get().id
    clock.advance("73h")
    delivery.tidy()
    assert statuses() == {"a": "failed"}
    delivery.make_due(Delivery.objects.all())
    delivery_threads.drain("webhook")
    assert Delivery.objects.values_list("id", "status").get() == (first_id, "sent")
    clock.advance("31d")
    delivery.tidy()
    assert not Delivery.objects.exists()
    assert Event.objects.filter(type="a").exists()


def test_a_sealed_secret_needs_the_secret_key(settings):
    kept = sealed.seal("tgram://token")
    assert ("token" in kept, sealed.unseal(kept)) == (False, "tgram://token")
    settings.SECRET_KEY = "another"
    with pytest.raises(sealed.Unreadable):
        sealed.unseal(kept)
