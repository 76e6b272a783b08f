"""Beat, with nobody to take what it sends."""

from celery import Celery

from approvals.worker.beat import LONGEST_QUEUE, Scheduler


def test_beat_does_not_flood_a_queue_that_nobody_reads(caplog):
    app, runs = Celery(broker="memory://localhost/", set_as_current=False, fixups=[]), []
    app.conf.task_default_queue = "unread"

    @app.task(name="count", shared=False)
    def count():
        runs.append(1)

    scheduler = Scheduler(app)
    entry = scheduler.add(name="count", task="count", schedule=1)

    for _ in range(50):
        scheduler.apply_entry(entry)

    with app.connection_for_write() as connection:
        assert connection.default_channel.queue_purge("unread") == LONGEST_QUEUE
    assert len(runs) == 50 - LONGEST_QUEUE
    assert caplog.text.count("no worker takes them") == 1
