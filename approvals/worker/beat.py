"""Beat's scheduler. Timers must not wait for a broker that is down, or for a queue that nobody reads."""

import logging
import time
from typing import Any

from celery import beat
from django.dispatch import Signal
from kombu.exceptions import OperationalError
from redis import RedisError

logger = logging.getLogger(__name__)

# Short, because a worker that has lost Redis may take half a minute to notice that it is back.
LONGEST_QUEUE = 3

ticked = Signal()


class Scheduler(beat.Scheduler):
    # Celery's own waits for the broker without end. Each send borrows one from the app instead.
    producer = None  # type: ignore[assignment]
    _was_sent = True

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._due_at: dict[str, float] = {}

    def tick(self, *_arguments: Any, **_options: Any) -> float:
        """Celery's own goes by the wall clock, and would start nothing for an hour after that was set back an hour."""
        for name, entry in self.schedule.items():
            interval = entry.schedule.run_every.total_seconds()  # type: ignore[union-attr]
            if self._due_at.setdefault(name, time.monotonic() + interval) <= time.monotonic():
                self._due_at[name] = time.monotonic() + interval
                self.apply_entry(entry)
        return max(min(self._due_at.values()) - time.monotonic(), 0)

    def apply_entry(self, entry: beat.ScheduleEntry, producer: object = None) -> None:
        task = self.app.tasks[str(entry.task)]
        try:
            fault = None if self._send(task.name) else "no worker takes them from the queue"
        except (OperationalError, RedisError, OSError) as error:
            fault = f"Redis does not answer ({error})"
        if fault and self._was_sent:
            logger.warning("Beat runs its tasks itself while %s.", fault)
        elif not fault and not self._was_sent:
            logger.warning("Beat sends its tasks to the workers again.")
        self._was_sent = not fault
        if fault:
            task.apply()
        ticked.send_robust(self)

    def _send(self, name: str) -> bool:
        with self.app.producer_or_acquire() as producer:
            if producer.channel.queue_declare(self.app.conf.task_default_queue).message_count >= LONGEST_QUEUE:
                return False
            self.app.tasks[name].apply_async(producer=producer)
        return True
