"""The Insights page with every card inside its period, most of them put to people, and both lists full."""

import os
import random
import statistics
import subprocess
import sys
import time
from datetime import timedelta

import yaml

from tests.support.paths import ROOT
from tests.system.benchmarks import history
from tests.system.benchmarks.figures import cpu_seconds

CARDS = 100_000
GROUPS = ["finance", "platform", "support", "security", "data"]
RULES = 40
CLEAN = 12
"""So many of the rules never meet trouble."""


def matrix():
    effects = ["reversible_write", "reversible_write", "irreversible_write"]
    rules = [
        {"name": f"rule-{n}", "tools": [f"tool{n}"], "when": "args.amount >= 0", "route": "approval"}
        | {"reviewers": GROUPS[n % len(GROUPS)]}
        for n in range(RULES)
    ]
    rules += [
        {"name": "reads", "tools": ["read"], "route": "auto"},
        {"name": "no", "tools": ["drop"], "route": "block"},
    ]
    tools = {f"tool{n}": {"effect": effects[n % 3]} for n in range(RULES)}
    tools |= {"read": {"effect": "read_only"}, "drop": {"effect": "irreversible_write"}}
    contract = {"effects": ["read_only", *effects[1:]], "require": []}
    return yaml.safe_dump({"environments": {"live": contract}, "tools": tools, "groups": GROUPS, "rules": rules})


def fill(server, count):
    command = [sys.executable, "-m", __name__, str(count)]
    subprocess.run(command, env=server.environment, cwd=ROOT, check=True)


def measure(server):
    fill(server, CARDS)
    server.start().add_user("root", admin=True)
    http = server.person("root").http
    http.cookies.set("secondkey_zone", "Europe/Berlin")

    def opened(days):
        started, used = time.perf_counter(), cpu_seconds(server.family())
        response = http.get("/insights", params={"days": days})
        figures = time.perf_counter() - started, cpu_seconds(server.family()) - used
        assert f"{CARDS:,}" in response.text, response.text
        assert "Draft as automatic" in response.text
        assert "were hasty" in response.text
        return figures

    yield f"Insights on {CARDS:,} cards, first time", "{:.2f} s, {:.2f} s of Secondkey's CPU".format(*opened(30))
    for days in (30, 90, 365):
        seconds = [opened(days)[0] for _ in range(9)]
        yield f"Again, {days} days: median / most", f"{statistics.median(seconds):.2f} / {max(seconds):.2f} s"


def _live(dice):
    import time_machine
    from django.utils import timezone

    from admission import engine
    from admission.card.document import Card
    from admission.state.decision_input import Decision
    from admission.state.requests import Preflight, Report
    from approvals.accounts import agents, people
    from approvals.cards import services, transitions
    from approvals.matrices import versions
    from tests.support.callers import PASSWORD

    versions.publish(matrix(), None)
    bot, _token = agents.add_agent(None, "bot", ["live"])
    person = people.add_user(None, "fay", PASSWORD, groups=GROUPS)
    for number in range(history.LIVED):
        rule = number % RULES
        tool = f"tool{rule}" if number < 4 * RULES else dice.choice(["read"] * 5 + ["drop"])
        body = Card.parse({"action": {"tool": tool, "args": {"amount": number, "text": "word " * 60}}})
        card = services.submit(bot, body).card
        fate = "approve" if rule < CLEAN else dice.choice(["approve"] * 4 + ["reject", "ignore"])
        if card.status == "requires_approval" and fate != "ignore":
            decision = {"decision": fate, "reason": "Checked", "acknowledged": True, "digest": card.state.digest}
            shown_for = timedelta(seconds=dice.uniform(0.5, 3) if rule % 9 == 1 else dice.uniform(8, 60))
            card = services.decide(card.id, person, Decision.parse(decision), shown_for=shown_for)
        if card.status in ("approved", "auto_candidate") and (rule < CLEAN or dice.random() < 0.9):
            services.admit(card.id, Preflight(attempt="1", digest=card.state.digest, action=body.action), "")
            services.report(card.id, Report.parse({"attempt": "1", "result": "succeeded"}))
        elif card.is_open:
            with time_machine.travel(timezone.now() + timedelta(days=2)):
                transitions.apply(card.id, engine.Tick())


if __name__ == "__main__":
    import django

    os.environ["DJANGO_SETTINGS_MODULE"] = "approvals.config.settings"
    django.setup()
    _live(random.Random(1))
    # The page reads no event or decision, and copying them would take most of the time.
    history.multiply(int(sys.argv[1]), random.Random(2), with_records=False)
