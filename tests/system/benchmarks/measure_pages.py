"""How long the largest cards take to show, and how much an ordinary first page load weighs."""

import json
import time

from playwright.sync_api import sync_playwright

from admission.base.limits import BODY_BYTES
from tests.support.programs import find_program
from tests.support.specimens import MATRIX, MIGRATION, SCRIPT, specimens

ROUNDS = 5
ROOM = BODY_BYTES - 2_000


def filled(unit):
    return unit * (ROOM // (len(json.dumps(unit, ensure_ascii=False).encode()) - 2))


def largest_cards():
    shapes = {
        "one long line": {"text": filled("word ")},
        "many lines": {"text": filled("a\n")},
        "many keys": {f"k{number:06}": 1 for number in range(ROOM // 14)},
        "hidden characters": {"text": filled("a\u200b")},
        "right-to-left": {"text": filled("שלום 1 ")},
        "shell": {"command": filled(SCRIPT + "\n")},
        "SQL": {"sql": filled(MIGRATION)},
        "file edit": {"old": filled("a\nb\n")[: ROOM // 3 - 9], "new": filled("b\nc\n")[: ROOM // 3 - 9]},
    }
    cards = {name: {"action": {"tool": "large", "args": args}} for name, args in shapes.items()}
    evidence = [{"id": f"e{n}", "summary": "Log", "content": "a\n" * 3_000} for n in range(100)]
    return cards | {"100 logs as evidence": {"action": {"tool": "large"}, "evidence": evidence}}


def cpu_seconds(server):
    return sum(sum(process.cpu_times()[:2]) for process in server.family())


def seconds_to_show(server, page, url):
    """Until it is served, until it is painted, and of the server's CPU, which other work on the machine alters less."""
    page.goto("about:blank")
    cpu, start = cpu_seconds(server), time.perf_counter()
    assert page.goto(url).ok
    page.evaluate("new Promise(painted => requestAnimationFrame(() => setTimeout(painted)))")
    shown, cpu = time.perf_counter() - start, cpu_seconds(server) - cpu
    return page.evaluate("performance.getEntriesByType('navigation')[0].responseStart") / 1000, shown, cpu


def measure(server):
    server.start().apply_matrix(MATRIX)
    agent, ada = server.agent(), server.person()
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=find_program("chromium", "chromium-browser")).new_page()
        page.set_viewport_size({"width": 1440, "height": 900})
        page.context.add_cookies([{"name": c.name, "value": c.value, "url": server.url} for c in ada.http.cookies.jar])

        ordinary, *_queued = [agent.submit(card) for card in specimens().values()]
        page.goto(f"{server.url}/cards/{ordinary['id']}")
        page.evaluate("document.fonts.ready")
        sizes = page.evaluate("performance.getEntries().map(entry => entry.transferSize ?? 0)")
        yield "First page load", f"{sum(sizes) / 1000:.0f} KB"

        for name, card in largest_cards().items():
            body = json.dumps(card, ensure_ascii=False).encode()
            sent = agent.http.post("/api/v1/cards", content=body, headers={"Content-Type": "application/json"})
            card_id = sent.raise_for_status().json()["id"]
            rounds = [seconds_to_show(server, page, f"{server.url}/cards/{card_id}") for _ in range(ROUNDS)]
            served, shown, cpu = map(min, zip(*rounds, strict=True))
            figures = f"served in {served:.2f} s, painted in {shown:.2f} s, {cpu:.2f} s of server CPU"
            yield f"{len(body) / 2**20:.2f} MiB, {name}", figures
            agent.withdraw(card_id)
