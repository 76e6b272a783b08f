"""Fills pots in SQL, as if many cards had been admitted. The rows all name one card that is there."""

from datetime import timedelta

from django.db import connection
from django.utils import timezone

from approvals.db.prepared import adapt
from approvals.models import Card


def fill(budget, count, *, pots=("",), hours=20, given_back_every=None):
    """Gives each of these empty pots `count` amounts of 1, spread evenly over the last `hours`."""
    start, step = timezone.now() - timedelta(hours=hours), hours * 3600 / (count + 1)
    at = f"strftime('%%Y-%%m-%%d %%H:%%M:%%f001', %s, (n * {step}) || ' seconds')"
    if connection.vendor == "postgresql":
        at = f"%s + n * interval '{step:f} seconds'"
    given_back = f"n %% {given_back_every} = 0" if given_back_every else "FALSE"
    card_id = Card.objects.values_list("id", flat=True)[0]
    with connection.cursor() as cursor:
        cursor.executemany(
            "INSERT INTO approvals_spend (card_id, budget, pot, number, amount, total_before, at, given_back) "
            f"WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {count}) "
            f"SELECT %s, %s, %s, n, '1', CAST(n - 1 AS text), {at}, {given_back} FROM numbers",
            [[adapt(each, connection) for each in (card_id, budget, pot, start)] for pot in pots],
        )
