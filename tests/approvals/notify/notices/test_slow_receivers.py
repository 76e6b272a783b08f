"""Mail servers and chat services that take a connection, and never finish their answer."""

import contextlib
import socketserver
import threading
from datetime import timedelta

import pytest

from approvals.display.wording.notices import Notice, Paragraph
from approvals.models import Delivery, Group
from approvals.notify import delivery_threads, receivers, time_limit
from approvals.notify.channels import chat
from approvals.notify.channels.base import NotSent
from approvals.notify.channels.chat_targets import Targets
from tests.support.cards import plain_card
from tests.support.mail_server import SENDER
from tests.support.process import wait_until
from tests.support.receivers import Listener, add_webhook

pytestmark = pytest.mark.faults


class Staller(socketserver.ThreadingTCPServer):
    """Sends `start`, and then `drip` again and again, until the other side hangs up."""

    def __init__(self, start, drip):
        super().__init__(("127.0.0.1", 0), None)
        self.start, self.drip, self.port = start, drip, self.server_address[1]
        self.called, self.hung_up, self.closing = threading.Event(), threading.Event(), threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def finish_request(self, connection, _client):
        self.called.set()
        connection.settimeout(0.05)
        with contextlib.suppress(OSError):
            connection.sendall(self.start)
            while not self.closing.is_set():
                try:
                    if not connection.recv(65536):
                        break
                except TimeoutError:
                    connection.sendall(self.drip)
        self.hung_up.set()

    def __exit__(self, *_exception):
        self.closing.set()
        self.shutdown()
        self.server_close()


SILENCE = b"", b""
ENDLESS_GREETING = b"", b"220-Wait\r\n"
ENDLESS_HEADER = b"HTTP/1.1 200 OK\r\nX-Wait: ", b"x"
ENDLESS_BODY = b"HTTP/1.1 200 OK\r\n\r\n", b"x"
ENDLESS_HANDSHAKE = b"\x16\x03\x03\x30\x00", b"x"


@pytest.mark.parametrize(
    ("scheme", "behaviour"),
    [
        ("smtp", SILENCE),
        ("smtp", ENDLESS_GREETING),
        ("json", SILENCE),
        ("json", ENDLESS_HEADER),
        ("json", ENDLESS_BODY),
        ("jsons", ENDLESS_HANDSHAKE),
    ],
)
def test_the_sender_hangs_up_and_the_notice_waits_for_another_try(
    shop, smtp, deliver, settings, monkeypatch, scheme, behaviour
):
    monkeypatch.setattr(time_limit, "LIMIT", timedelta(seconds=0.7))
    # Loading Apprise must not use up the limit.
    chat.service_of("json://localhost")
    with Staller(*behaviour) as slow:
        settings.EMAIL_PORT = slow.port
        address = "team@example.com" if scheme == "smtp" else f"{scheme}://127.0.0.1:{slow.port}"
        receivers.add(None, Group.objects.get(name="reviewers"), address)
        shop.waiting()
        deliver()
        assert Delivery.objects.values_list("status", "detail").get() == ("waiting", "It did not answer in time.")
        wait_until(slow.hung_up.is_set, "the connection to close")
        wait_until(lambda: all(each.name != "sender" for each in threading.enumerate()), "its thread to end")


def test_a_sender_that_wakes_after_the_limit_sends_nothing(monkeypatch):
    monkeypatch.setattr(time_limit, "LIMIT", timedelta())
    wakes, ended = threading.Event(), threading.Event()

    def send_late():
        wakes.wait()
        try:
            return chat.send(listener.url.replace("http", "json"), Notice("Late", [Paragraph(["Late"])]), Targets(""))
        finally:
            ended.set()

    with contextlib.closing(Listener()) as listener:
        with pytest.raises(NotSent):
            time_limit.send_in_time(send_late)
        wakes.set()
        wait_until(ended.is_set, "the sender")
        assert listener.got == []
        send_late()
        assert len(listener.got) == 1


def test_they_delay_neither_a_webhook_nor_the_end_of_the_process(make_server):
    with Staller(*ENDLESS_GREETING) as mail, Staller(*ENDLESS_BODY) as service, contextlib.closing(Listener()) as hook:
        server = make_server(
            SECONDKEY_SMTP_URL=f"smtp://127.0.0.1:{mail.port}",
            SECONDKEY_MAIL_FROM=SENDER,
            SECONDKEY_WEBHOOK_PRIVATE_HOSTS="127.0.0.1",
        ).start()
        server.add_user("root", admin=True)
        root, robot = server.person("root"), server.agent()
        [(group,)] = server.query("SELECT id FROM approvals_group WHERE name = 'reviewers'")
        # More than a channel has threads for.
        for number in range(delivery_threads.PER_CHANNEL + 1):
            for address in (f"team{number}@example.com", f"json://127.0.0.1:{service.port}/{number}"):
                form = {"owner": f"group {group}", "address": address}
                assert root.http.post("/admin/notices", data=form).status_code == 302
        add_webhook(root, hook)
        robot.submit(plain_card())
        wait_until(lambda: mail.called.is_set() and service.called.is_set(), "both to be called")
        robot.submit(plain_card())
        wait_until(lambda: len(hook.got) == 2, "the webhook")
        assert not mail.hung_up.is_set()
        assert not service.hung_up.is_set()

        assert server.processes[0].stop() == 0
        assert server.query("SELECT count(*) FROM approvals_delivery WHERE status = 'sent'") == [(2,)]
        assert server.query("SELECT DISTINCT status FROM approvals_delivery WHERE status != 'sent'") == [("waiting",)]
