"""A wait ends when there is news, and not before."""

import math


def are_woken(history):
    """A case is a wait during which news came, or that ended without any."""
    for wait in history.of_kind("wait"):
        delay = _delay(history, wait)
        if delay is not None and delay > history.setup["grace"]:
            yield f"A waiter on card {wait['card']} was not woken for {delay:.1f} s."
        elif _ended_for_nothing(wait):
            yield f"A wait on card {wait['card']} ended early, with no news."
        elif delay is not None and wait["status"] == 200:
            yield None


def delays(history):
    return [delay for wait in history.of_kind("wait") if (delay := _delay(history, wait)) is not None]


def _delay(history, wait):
    """For how long it slept on news. None if there was none, or if the news was there before it."""
    stretches = _stretches_of_news(history.cards.get(wait["card"], ()), wait["request"].get("after", math.inf))
    delays = [
        (start, history.working_time(max(start, wait["sent"]), min(end, wait["ended"])))
        for start, end in stretches
        if start < wait["ended"] and end > wait["sent"]
    ]
    grace = history.setup["grace"]
    return max((delay for start, delay in delays if start > wait["sent"] or delay > grace), default=None)


def _stretches_of_news(events, after):
    """A card can go back to waiting, as under a stricter matrix, and then a slower waiter rightly sleeps on."""
    start = None
    for event in events:
        if event.seq > after or (event.status and not _says_wait(event)):
            start = start or event.at
        elif event.status and start:
            yield start, event.at
            start = None
    if start:
        yield start, math.inf


def _says_wait(event):
    reasons = event.data.get("reasons", ())
    # Beside `paused`, `over_budget` may be of a budget that only asks its reviewers.
    is_only_paused = event.status == "blocked" and "blocked_by_rule" not in reasons and reasons != ["over_budget"]
    return event.status == "requires_approval" or is_only_paused


def _ended_for_nothing(wait):
    request = wait["request"]
    if (
        wait["status"] != 200
        or wait["state"]["next"] != "wait"
        or wait["state"]["seq"] > request.get("after", math.inf)
    ):
        return False
    # An event loop's timers are coarse.
    return wait["ended"] - wait["sent"] < request["wait"] - 1
