"""SQLite up to 3.51.2 can lose commits when a checkpoint races a write, so ours are rare and hold the writer's lock."""

import sqlite3
import threading
from contextlib import closing, contextmanager

import pytest
from django.db import connection

from approvals.core import transactions
from approvals.worker import tasks
from tests.approvals.audit.test_erasure import MARK, erase, files_with_the_mark, observe
from tests.support.shop import refund

pytestmark = pytest.mark.sqlite


@contextmanager
def checkpoints(during=lambda: None):
    """Lists what `during` returns at each."""
    seen = []

    def watch(execute, sql, *more):
        if "wal_checkpoint" in sql:
            seen.append(during())
        return execute(sql, *more)

    with connection.execute_wrapper(watch):
        yield seen


def test_tidying_makes_no_checkpoint_unless_something_was_erased(racing_shop):
    card_id = racing_shop.waiting()
    with checkpoints() as seen:
        tasks.tidy()
        assert len(seen) == 0
        erase(card_id)
        tasks.tidy()
    assert len(seen) == 1


def test_no_thread_writes_during_the_checkpoint(racing_shop):
    wrote = threading.Event()

    def write():
        with closing(connection), transactions.writing():
            wrote.set()

    def start_a_writer():
        writer.start()
        return wrote.wait(0.5)

    card_id, writer = racing_shop.waiting(), threading.Thread(target=write)
    with checkpoints(start_a_writer) as seen:
        erase(card_id)
    writer.join()
    assert (seen, wrote.is_set()) == ([False], True)


def test_a_checkpoint_that_a_reader_was_in_the_way_of_is_made_up_for(racing_shop):
    with closing(sqlite3.connect(connection.settings_dict["NAME"], isolation_level=None)) as reader:
        card_id = racing_shop.waiting(refund(title=MARK))
        reader.execute("BEGIN")
        reader.execute("SELECT count(*) FROM approvals_card").fetchall()
        erase(card_id)
        assert files_with_the_mark()
        reader.execute("COMMIT")
        tasks.tidy()
        assert files_with_the_mark() == []


def test_so_are_the_targets_that_an_erased_card_gives_up_when_it_is_settled(racing_shop):
    card_id = racing_shop.waiting(refund(order=MARK, prior_effect="unknown"))
    erase(card_id)
    assert files_with_the_mark()
    observe(racing_shop.ada, card_id)
    tasks.tidy()
    assert files_with_the_mark() == []
