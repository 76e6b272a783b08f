"""A scrape of /metrics over a long history. The cards are bare rows, since a scrape reads nothing more."""

import secrets
import time

from tests.support.callers import Agent
from tests.support.cards import plain_card
from tests.system.benchmarks.figures import spread

CARDS = 500_000
OPEN = 1000


def measure(server):
    server.settings["SECONDKEY_METRICS_TOKEN"] = token = secrets.token_hex(32)
    agent = server.start().agent()
    agent.withdraw(agent.submit(plain_card())["id"])
    agent.submit(plain_card())
    copy_cards(server, "NOT is_open", CARDS - OPEN - 1)
    copy_cards(server, "is_open", OPEN - 1)
    server.query("ANALYZE")

    http, seconds = server.keep(Agent(server.url, token)).http, []
    for _ in range(41):
        started = time.perf_counter()
        text = http.get("/metrics").text
        seconds.append(time.perf_counter() - started)
    assert f'secondkey_open_cards{{status="requires_approval"}} {OPEN}.0' in text, text
    yield f"Scrape, {CARDS:,} cards, {OPEN:,} open", spread(seconds[1:])


def copy_cards(server, which, count):
    if "SECONDKEY_DATABASE_URL" in server.settings:
        names = "SELECT column_name FROM information_schema.columns WHERE table_name = 'approvals_card'"
        new_id = "gen_random_uuid()"
    else:
        names, new_id = "SELECT name FROM pragma_table_info('approvals_card')", "lower(hex(randomblob(16)))"
    columns = ", ".join(f'"{name}"' for (name,) in server.query(names) if name != "id")
    # In parts, so that the server's own writes get their turn.
    for done in range(0, count, 25_000):
        part = min(25_000, count - done)
        server.query(
            f"WITH RECURSIVE copies(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < {part}) "
            f"INSERT INTO approvals_card (id, {columns}) SELECT {new_id}, {columns} "
            f"FROM (SELECT * FROM approvals_card WHERE {which} LIMIT 1) AS original, copies"
        )
