"""What Celery runs."""

import logging
import threading

from django.db import InterfaceError, OperationalError, close_old_connections
from kombu.exceptions import OperationalError as BrokerError
from redis import RedisError

from approvals.config.celery import app
from approvals.services import backtests, deadlines

logger = logging.getLogger(__name__)

_sweeping = threading.Lock()


@app.task(name="secondkey.sweep")
def sweep() -> None:
    # A long sweep must not fill the pool with others that want the same cards.
    if not _sweeping.acquire(blocking=False):
        return
    try:
        deadlines.sweep()
        for backtest_id in backtests.lease_unattended():
            _hand_over(backtest_id)
    except (OperationalError, InterfaceError) as error:
        logger.error("The sweep cannot reach the database: %s", error)
    finally:
        _sweeping.release()
        # Celery does this only for a worker, and beat may have run the task itself.
        close_old_connections()


@app.task(name="secondkey.backtest")
def backtest(backtest_id: int) -> None:
    backtests.run(backtest_id)


def _hand_over(backtest_id: int) -> None:
    try:
        backtest.delay(backtest_id)
    except (BrokerError, RedisError, OSError) as error:
        logger.warning("Backtest %s waits for Redis: %s", backtest_id, error)
