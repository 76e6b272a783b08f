"""What lists of cards cost the server: with the largest cards, with many cards, and while inboxes are open."""

import contextlib
import time

from playwright.sync_api import sync_playwright

from tests.support.cards import matrix_with, plain_card
from tests.support.programs import find_program

LOADS = 20
VOTED = 2000
TRIPS = 100
MATRIX = matrix_with(
    {"name": "two", "tools": ["grave"], "route": "approval", "count": 2},
    {"name": "harmless", "tools": ["notes.write"], "route": "auto"},
)


def cpu_seconds(server):
    return sum(sum(process.cpu_times()[:2]) for process in server.family())


def megabytes(server):
    return sum(process.memory_info().rss for process in server.family()) / 1e6


def cpu_each(server, work, times):
    """The server's CPU time, which other work on the machine alters less than it does the clock."""
    before = cpu_seconds(server)
    for _time in range(times):
        work()
    return f"{(cpu_seconds(server) - before) / times * 1000:.0f} ms of server CPU"


def measure(server):
    server.settings["SECONDKEY_MAX_OPEN_CARDS"] = str(2 * VOTED)
    server.start().apply_matrix(MATRIX)
    agent, ada = server.agent(), server.person()
    server.add_user("lin")
    yield from large_cards(server, agent, ada)

    for _card in range(VOTED):
        card = agent.submit(plain_card("grave"))
        ada.decide(card["id"], "approve", digest=card["digest"])
    for name, person in (("who voted on them", ada), ("for whom they wait", server.person("lin"))):
        cost = cpu_each(server, lambda person=person: person.http.get("/").raise_for_status(), LOADS)
        yield f"{VOTED:,} cards, inbox of one {name}", cost
    yield from open_inboxes(server, agent, person)


def large_cards(server, agent, ada):
    rows = [{"id": number, "name": f"customer {number}", "due": 12} for number in range(22_000)]
    cards = [agent.submit(plain_card("import", rows=rows)) for _card in range(50)]
    ticked = [f"{card['id']}:{card['digest']}" for card in cards]
    server.stop()
    server.start()
    ada.http.get("/accounts/login/")
    yield "50 cards of 1 MB, at rest", f"{megabytes(server):.0f} MB"
    pages = {
        "inbox": (LOADS, lambda: ada.http.get("/")),
        "history": (LOADS, lambda: ada.http.get("/history")),
        "approve together": (2, lambda: ada.http.post("/cards/together", data={"verdict": "approve", "card": ticked})),
        "reject together": (2, lambda: ada.http.post("/cards/together", data={"verdict": "reject", "card": ticked})),
        "one card's page": (LOADS, lambda: ada.http.get(f"/cards/{cards[0]['id']}")),
    }
    for name, (loads, load) in pages.items():
        cost = cpu_each(server, lambda load=load: load().raise_for_status(), loads)
        yield f"50 cards of 1 MB, {name}", f"{cost}, {megabytes(server):.0f} MB after {loads} loads"
    for card in cards:
        agent.withdraw(card["id"])


def open_inboxes(server, agent, person):
    def round_trip():
        card = agent.submit(plain_card())
        agent.preflight(card["id"])
        agent.report(card["id"])
        time.sleep(0.1)

    yield "An automatic round trip, no inbox open", cpu_each(server, round_trip, TRIPS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_program("chromium", "chromium-browser"))
        with contextlib.closing(browser):
            for _tab in range(2):
                page = browser.new_page()
                cookies = person.http.cookies.jar
                page.context.add_cookies([{"name": c.name, "value": c.value, "url": server.url} for c in cookies])
                page.goto(server.url)
            yield "An automatic round trip, two inboxes open", cpu_each(server, round_trip, TRIPS)
