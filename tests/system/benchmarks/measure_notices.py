"""How many messages each reviewer gets for 500 cards in a minute."""

import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

from tests.support.callers import PASSWORD
from tests.support.cards import plain_card
from tests.support.mail_server import MailServer
from tests.support.process import wait_until

CARDS = 500
SECONDS = 60
REVIEWERS = ["ada", "fay", "kim", "lin", "oli"]


class Chat(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.posts.append(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(200)
        self.end_headers()

    def log_message(self, *args):
        pass


def measure(server):
    with MailServer() as smtp, HTTPServer(("127.0.0.1", 0), Chat) as chat:
        chat.posts = []
        threading.Thread(target=chat.serve_forever, daemon=True).start()
        agent = set_up(server, smtp, chat)
        started = time.monotonic()
        for number in range(CARDS):
            time.sleep(max(0, started + number * SECONDS / CARDS - time.monotonic()))
            agent.submit(plain_card())
        submitted = time.monotonic()
        all_told = [(CARDS * (len(REVIEWERS) + 1),)]
        sent = "SELECT count(*) FROM approvals_delivery WHERE status = 'sent'"
        wait_until(lambda: server.query(sent) == all_told, "every notice", timeout=300, interval=1)
        yield f"Submitting {CARDS} cards", f"{submitted - started:.0f} s"
        yield "Mails to each reviewer", ", ".join(str(len(smtp.to(name))) for name in REVIEWERS)
        yield "Chat messages to the group", str(len(chat.posts))
        yield "From the last card to the last message", f"{time.monotonic() - submitted:.0f} s"
        chat.shutdown()


def set_up(server, smtp, chat):
    server.settings |= smtp.settings
    for name in REVIEWERS:
        options = ["--group=reviewers", f"--email={name}@example.com", "--password-stdin"]
        server.command("user", "add", name, *options, stdin=PASSWORD)
    server.add_user("root", groups=[], admin=True)
    [(group,)] = server.query("SELECT id FROM approvals_group WHERE name = 'reviewers'")
    form = {"owner": f"group {group}", "address": f"json://127.0.0.1:{chat.server_port}"}
    assert server.start().person("root").http.post("/admin/notices", data=form).status_code == 302
    return server.agent()
