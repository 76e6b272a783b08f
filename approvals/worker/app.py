"""Celery only carries the word "now". Deadlines and the outbox live in the database, so a lost task loses nothing."""

from celery import Celery
from django.conf import settings

SWEEP_SECONDS = 0.5

app = Celery("secondkey", include=["approvals.worker.tasks"], set_as_current=False)
app.conf.update(
    broker_url=settings.REDIS_URL or "memory://localhost/",
    broker_transport_options={"socket_connect_timeout": 1, "socket_timeout": 2, "max_retries": 0}
    if settings.REDIS_URL
    else {"polling_interval": 0.05},
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    task_default_queue="secondkey",
    task_ignore_result=True,
    # Or beat would schedule a daily clean-up of results that are never stored.
    result_expires=None,
    task_publish_retry=False,
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
    worker_redirect_stdouts=False,
    worker_cancel_long_running_tasks_on_connection_loss=False,
    beat_schedule={
        "sweep": {"task": "secondkey.sweep", "schedule": SWEEP_SECONDS},
        "tidy": {"task": "secondkey.tidy", "schedule": 60},
    },
)
