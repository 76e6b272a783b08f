"""How long the audit log takes to open and to search, on a million events."""

import statistics
import time

from tests.support.callers import Person
from tests.system.benchmarks import history

CARDS, EVENTS = 10_000, 1_000_000
COLUMNS = "card_id, type, actor_kind, actor, data, at"


def measure(server):
    history.fill(server, CARDS, chained=True)
    server.add_user("root", admin=True)
    # Each card's events again and again. The copies are in no chain, which the list does not need.
    shift = 100
    while (missing := EVENTS - server.query("SELECT count(*) FROM approvals_event")[0][0]) > 0:
        copies = f"SELECT {COLUMNS}, seq + {shift} FROM approvals_event WHERE seq > 0 ORDER BY id LIMIT {missing}"
        server.query(f"INSERT INTO approvals_event ({COLUMNS}, seq) {copies}")
        shift *= 2
    [(card,)] = server.query("SELECT id FROM approvals_card LIMIT 1")
    root = server.keep(Person(server.start().url, "root"))
    searches = {
        "Newest page": {},
        "A page halfway down": {"before": EVENTS // 2},
        "One card": {"card": str(card)[:8]},
        "A type that never came": {"type": "erased"},
        "A person who did nothing": {"person": "nobody"},
        "A day before the first": {"until": "1999-01-01"},
        "A word that is nowhere": {"q": "nowhere"},
    }
    for name, query in searches.items():
        seconds = []
        for _round in range(3):
            started = time.perf_counter()
            page = root.http.get("/admin/activity", params=query).raise_for_status().text
            seconds.append(time.perf_counter() - started)
        unfinished = ", and offers to search further" if 'id="unfinished"' in page else ""
        yield name, f"{statistics.median(seconds):.2f} s{unfinished}"
