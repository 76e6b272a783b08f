"""Runs backtests, which replay past cards under another matrix and change none of them."""

import logging
from collections.abc import Iterator
from datetime import datetime, timedelta
from uuid import UUID

from django.db import InterfaceError, OperationalError
from django.utils import timezone

from admission.analysis.backtest import BacktestResult
from admission.analysis.replay import Replay, can_resume, check_for_drift
from admission.base import jsontext
from admission.policy.matrix import Matrix
from approvals.core import policy, transactions
from approvals.matrices import checks, past_routings
from approvals.models import Backtest, Card, MatrixVersion, User
from approvals.models.policy import parsed

logger = logging.getLogger(__name__)

# A worker that dies loses its backtest to another after this long.
LEASE = timedelta(seconds=15)
_RETENTION = timedelta(days=1)


def start(source: str, author: User) -> Backtest:
    """Queues a backtest for the worker. It replaces the author's earlier one, if that is still running."""
    matrix, now = checks.read_matrix(source, tested=False), timezone.now()
    baseline, total = policy.in_force().version, Card.objects.filter(is_erased=False).count()
    with transactions.writing():
        Backtest.objects.filter(created_at__lt=now - _RETENTION).delete()
        author.backtests.filter(finished_at=None).update(finished_at=now, failed=True)
        return Backtest.objects.create(
            author=author,
            source=source,
            document=jsontext.dumps(matrix.plain()),
            baseline_id=baseline,
            created_at=now,
            total=total,
            leased_until=now,
        )


def lease_unattended() -> list[int]:
    """Leases the backtests that no worker is running, and returns their ids. The caller must have each one run."""
    now = timezone.now()
    unattended = Backtest.objects.filter(finished_at=None, leased_until__lte=now)
    leased = []
    for backtest_id in unattended.values_list("id", flat=True):
        with transactions.writing():
            leased += [backtest_id] * unattended.filter(id=backtest_id).update(leased_until=now + LEASE)
    return leased


def run(backtest_id: int) -> None:
    """Runs a backtest, from where it stopped if it can, and stores the progress after each batch."""
    if (row := Backtest.objects.filter(id=backtest_id, finished_at=None).first()) is None:
        return
    reached = row.last_card

    def save(**changes: object) -> bool:
        """Stores progress. Returns False if the backtest was replaced, or another worker has got further."""
        with transactions.writing():
            return bool(Backtest.objects.filter(id=row.id, finished_at=None, last_card=reached).update(**changes))

    try:
        matrix = parsed(row.document)
        # What earlier cards used up is not stored, so a run that depends on it begins again.
        tally, after = (row.tally, reached) if can_resume(matrix, row.baseline.matrix) else (BacktestResult(), None)
        for last_card in replay(matrix, row.baseline, tally, row.created_at, after):
            if not save(last_card=last_card, tally_text=tally.model_dump_json(), leased_until=timezone.now() + LEASE):
                return
            reached = last_card
        save(finished_at=timezone.now())
    except (OperationalError, InterfaceError) as error:
        logger.warning("Backtest %s waits for the database: %s", row.id, error)
    except Exception:
        logger.exception("Backtest %s failed", row.id)
        save(finished_at=timezone.now(), failed=True)


def replay(
    matrix: Matrix, baseline: MatrixVersion, tally: BacktestResult, until: datetime, after: UUID | None = None
) -> Iterator[UUID]:
    """Adds each batch of cards to the tally, and then yields the id of its last."""
    replayer, last_card = Replay(baseline.matrix, matrix, tally), None
    for cards, last_card in past_routings.batches(after, until):
        for card in cards:
            replayer.add(card)
        replayer.forget_before(card)
        yield last_card
    if last_card:
        replayer.finish()
        yield last_card


def drift(matrix: Matrix, after: UUID | None) -> BacktestResult:
    """Finds only the drift among the cards after this one. Unlike a change, it does not depend on earlier cards."""
    result = BacktestResult()
    for cards, _last_card in past_routings.batches(after, timezone.now()):
        for card in cards:
            result.cards += 1
            check_for_drift(card, matrix, result)
    return result
