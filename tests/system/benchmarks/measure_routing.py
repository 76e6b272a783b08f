"""Routing alone, in this process, as the matrix grows."""

import statistics
import time

from admission.analysis import simulate
from admission.card.document import Card
from admission.policy.matrix import Matrix

CARDS = 2000


def matrix_of(rules, tools):
    """Each tool has a catalogue entry and an equal share of the rules, half of them named by a pattern."""
    return Matrix.parse(
        {
            "environments": {"live": {"effects": "reversible_write", "require": []}},
            "tools": {f"service{tool}.write": {"effect": "reversible_write"} for tool in range(tools)},
            "rules": [
                {
                    "name": f"rule-{number}",
                    "tools": f"service{number % tools}.{'*' if number // tools % 2 else 'write'}",
                    "when": f"args.amount > {number // tools * 400}",
                    "route": "approval",
                }
                for number in range(rules)
            ],
        }
    )


def microseconds(rules, tools):
    matrix, times = matrix_of(rules, tools), []
    for number in range(CARDS):
        card = Card.parse({"action": {"tool": f"service{number % tools}.write", "args": {"amount": number % 1000}}})
        started = time.perf_counter()
        simulate.outcome(matrix, card)
        times.append(time.perf_counter() - started)
    return statistics.median(times) * 1e6


def measure(server):
    few, many, crowded = microseconds(20, 5), microseconds(2000, 500), microseconds(2000, 5)
    yield "Routing, 20 rules on 5 tools", f"{few:.0f} us"
    yield "Routing, 2,000 rules on 500 tools", f"{many:.0f} us, {many / few:.1f} times"
    yield "Routing, 2,000 rules on 5 tools", f"{crowded:.0f} us, {crowded / few:.1f} times"
