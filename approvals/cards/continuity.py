"""Checks what every stored approval assumes: that the database has lost nothing, and that time has only gone on."""

from approvals.cards import clock_steps, failovers
from approvals.core import changes, transactions

_clock = clock_steps.Watch()


def check() -> None:
    """Before a card is submitted, decided or admitted, so that safety does not wait for the sweep. Usually no query."""
    with transactions.checked_by(None), changes.as_system():
        failovers.check()
        _clock.check()
