"""A real SMTP server on loopback, which can be stopped and started again."""

import email
import email.policy

from aiosmtpd.controller import Controller

from tests.support.process import free_port

SENDER = "Secondkey <secondkey@example.com>"


class MailServer:
    def __init__(self, **options):
        self.port, self.messages, self._options, self._running = free_port(), [], options, None
        self.settings = {"SECONDKEY_SMTP_URL": f"smtp://127.0.0.1:{self.port}", "SECONDKEY_MAIL_FROM": SENDER}

    def start(self):
        self._running = Controller(self, "127.0.0.1", self.port, server_hostname="localhost", **self._options)
        self._running.start()
        return self

    def stop(self, *_exception):
        if self._running:
            self._running.stop()
            self._running = None

    __enter__, __exit__ = start, stop

    async def handle_DATA(self, server, session, envelope):
        self.messages.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"

    def to(self, name):
        return [each for each in self.messages if each["To"] == f"{name}@example.com"]
