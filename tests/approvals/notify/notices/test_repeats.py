"""Nobody gets a notice twice unless an admin asks for it, and the log keeps what was sent."""

import json
import threading
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from approvals.models import Delivery, Group, Receiver
from approvals.notify import delivery, outbox, receivers, redelivery, time_limit
from tests.approvals.web.reading import visit
from tests.support.shop import refund


@pytest.fixture
def ntfy(shop, monkeypatch):
    """One address with the topics `good` and `bad`. `answers` gives a topic's status, or holds it up."""
    from apprise.plugins.ntfy import NotifyNtfy

    monkeypatch.setattr(NotifyNtfy, "request_rate_per_sec", 0)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            status = server.answers[message["topic"]](message)
            if status == 200:
                server.got[message["topic"]].append(message.get("title", "").split(":")[0])
            self.send_response(status)
            self.end_headers()

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.got, server.answers = {"good": [], "bad": []}, {"good": lambda _: 200, "bad": lambda _: 403}
        server.address = f"ntfy://127.0.0.1:{server.server_port}/good/bad?mode=private"
        receivers.add(None, Group.objects.get(name="reviewers"), server.address)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def root(shop):
    return shop.site.person("root", groups=[], admin=True)


@pytest.mark.faults
def test_a_target_that_works_gets_one_copy_while_another_fails(shop, root, ntfy, deliver, clock):
    shop.waiting()
    for _attempt in range(6):
        deliver("6m")
    assert ntfy.got == {"good": ["New card"], "bad": []}
    log = visit(root, "/admin/deliveries")
    assert ("HTTP 403" in log, "Some of this address's targets have it" in log, "6 failures" in log) == (True,) * 3
    assert "good" not in repr(list(Delivery.objects.values()))

    shop.waiting(refund(7))
    deliver("1s")
    assert ntfy.got == {"good": ["New card"] * 2, "bad": []}
    ntfy.answers["bad"] = lambda _: 200
    deliver("6m")
    assert ntfy.got == {"good": ["New card"] * 2, "bad": ["News of 2 cards"]}
    assert (outbox.waiting().count(), Receiver.objects.get().failures) == (0, 0)


@pytest.mark.faults
def test_what_was_given_up_is_sent_again_only_to_the_targets_that_lack_it(shop, ntfy, deliver, monkeypatch):
    shop.waiting()
    deliver()
    monkeypatch.setattr(delivery, "TRIED_FOR", timedelta())
    delivery.tidy()
    ntfy.answers["bad"] = lambda _: 200
    assert redelivery.send_again(None, outbox.given_up()) == 1
    deliver()
    assert ntfy.got == {"good": ["New card"], "bad": ["New card"]}


@pytest.mark.faults
def test_a_target_is_remembered_when_a_slow_one_has_the_attempt_cut_off(shop, ntfy, deliver, monkeypatch):
    released = threading.Event()

    def hang(_message):
        monkeypatch.setattr(time_limit, "LIMIT", timedelta())
        released.wait(10)
        return 500

    ntfy.answers["bad"] = hang
    shop.waiting()
    deliver()
    released.set()
    assert (ntfy.got["good"], Delivery.objects.get().detail) == (["New card"], time_limit.TOO_SLOW)
    monkeypatch.setattr(time_limit, "LIMIT", timedelta(seconds=20))
    ntfy.answers["bad"] = lambda _: 200
    deliver("1m")
    assert ntfy.got == {"good": ["New card"], "bad": ["New card"]}


@pytest.mark.faults
def test_a_target_has_a_split_message_only_once_it_has_every_piece(shop, ntfy, deliver, monkeypatch):
    from apprise.plugins.ntfy import NotifyNtfy

    monkeypatch.setattr(NotifyNtfy, "body_maxlen", 60)
    Receiver.objects.all().delete()
    receivers.add(None, Group.objects.get(name="reviewers"), ntfy.address + "&overflow=split")
    ntfy.answers["bad"] = lambda _: 403 if ntfy.got["bad"] else 200
    shop.waiting()
    deliver()
    pieces = len(ntfy.got["good"])
    ntfy.answers["bad"] = lambda _: 200
    deliver("1m")
    assert (pieces > 1, len(ntfy.got["good"]), len(ntfy.got["bad"])) == (True, pieces, 1 + pieces)


def send_again(root, sent):
    root.http.post("/admin/deliveries", data={"do": "again", "delivery": str(sent["id"])})
    return visit(root, "/admin/deliveries")


def test_send_again_sends_a_delivered_notice_once_more_and_leaves_its_row(shop, root, smtp, heard):
    receivers.add(None, Group.objects.get(name="reviewers"), "rev@example.com")
    card = shop.waiting()
    assert heard() == {"rev": "New card"}
    sent = Delivery.objects.values().get()
    send_again(root, sent), send_again(root, sent)
    assert (heard(), heard()) == ({"rev": "New card"}, {})
    assert list(Delivery.objects.values_list("status", flat=True)) == ["sent", "sent"]
    assert "Repeat" in visit(root, "/admin/deliveries")["deliveries"]

    shop.ada.decide(card, "reject", reason="No.")
    assert "out of date" in send_again(root, sent)
    assert (heard(), Delivery.objects.count()) == ({}, 2)
    assert Delivery.objects.values().get(id=sent["id"]) == sent


def test_a_groups_email_address_can_be_read_and_an_apprise_address_cannot(root, settings):
    for address in ("rev@example.com", "json://127.0.0.1/t0ken"):
        receivers.add(None, Group.objects.get(name="reviewers"), address)
    mail, chat = (f"/admin/notices/{each.pk}" for each in Receiver.objects.order_by("id"))
    assert "rev@example.com" in visit(root, mail)
    assert "rev@example.com" in visit(root, "/admin/notices")["receivers"]
    assert "t0ken" not in root.http.get(chat).text + root.http.get("/admin/notices").text
    Receiver.objects.update(sealed_address="sealed under a key that is lost")
    assert "another secret key" in visit(root, mail)
    assert visit(root, "/admin/notices").status == 200
