"""From a decision to its webhook on loopback, and how fast one receiver's backlog goes."""

import contextlib
import time

from tests.support.cards import plain_card
from tests.support.process import wait_until
from tests.support.receivers import Listener, add_webhook
from tests.support.timers import MATRIX
from tests.system.benchmarks.figures import spread

ROUNDS = 50
BACKLOG = 300
PAUSE = 0.13


def measure(server):
    server.settings["SECONDKEY_WEBHOOK_PRIVATE_HOSTS"] = "127.0.0.1"
    server.apply_matrix(MATRIX)
    server.start().add_user("root", admin=True)
    root, agent = server.person("root"), server.agent()
    with contextlib.closing(Listener()) as listener:
        add_webhook(root, listener, ["card.decided", "card.withdrawn"])
        decided_at = {}
        for card in [agent.submit(plain_card()) for _ in range(ROUNDS)]:
            decided_at[card["id"]] = time.time()
            root.decide(card["id"], "approve", digest=card["digest"], acknowledged=True)
            time.sleep(PAUSE)
        wait_until(lambda: len(listener.got) == ROUNDS, "the decisions")
        yield "Decision to webhook", spread([each.at - decided_at[each.payload["data"]["id"]] for each in listener.got])

        server.query("UPDATE approvals_receiver SET ready_at = '2999-01-01 00:00:00'")
        for _ in range(BACKLOG):
            agent.withdraw(agent.submit(plain_card())["id"])
        wait_until(lambda: not server.query("SELECT 1 FROM approvals_news"), "the backlog")
        root.http.post(listener.page, data={"do": "off"})
        root.http.post(listener.page, data={"do": "on"})
        wait_until(lambda: len(listener.got) == ROUNDS + BACKLOG, "the backlog to go")
        yield (
            "Backlog to one receiver",
            f"{(BACKLOG - 1) / (listener.got[-1].at - listener.got[ROUNDS].at):.0f} a second",
        )
