"""Prints the milliseconds of a sweep with nothing due, and with every open card due. No server may be running."""

import os
import statistics
import time

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "approvals.config.settings"
django.setup()

from django.utils import timezone  # noqa: E402 - these need Django's apps loaded.

from approvals.cards import sweep  # noqa: E402
from approvals.models import Card  # noqa: E402


def sweep_ms(*, due):
    if due:
        assert Card.objects.filter(is_open=True).update(due_at=timezone.now())
    started = time.perf_counter()
    sweep.sweep()
    return 1000 * (time.perf_counter() - started)


print(*(statistics.median(sweep_ms(due=due) for _ in range(times)) for due, times in [(False, 50), (True, 3)]))
