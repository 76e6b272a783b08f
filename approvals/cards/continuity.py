"""Checks what every stored approval assumes: that the database has lost nothing, and that time has only gone on."""

from approvals.cards import clock_steps, failovers
from approvals.core import changes, transactions

_clock = clock_steps.ClockMonitor()


def check() -> None:
    """Runs before a card is submitted, decided or admitted, as safety cannot wait for the sweep. It rarely queries."""
    with transactions.checked_by(None), changes.as_system():
        failovers.check()
        _clock.check()
