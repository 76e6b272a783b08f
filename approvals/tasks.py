"""What Celery runs."""

import logging
import threading

from django.db import InterfaceError, OperationalError, close_old_connections

from approvals.config.celery import app
from approvals.services import deadlines

logger = logging.getLogger(__name__)

_sweeping = threading.Lock()


@app.task(name="secondkey.sweep")
def sweep() -> None:
    # A long sweep must not fill the pool with others that want the same cards.
    if not _sweeping.acquire(blocking=False):
        return
    try:
        deadlines.sweep()
    except (OperationalError, InterfaceError) as error:
        logger.error("The sweep cannot reach the database: %s", error)
    finally:
        _sweeping.release()
        # Celery does this only for a worker, and beat may have run the task itself.
        close_old_connections()
