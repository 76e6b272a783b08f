"""The Django app, and what it does before and after migrations."""

import threading
from typing import Any

from django.apps import AppConfig
from django.db import connections
from django.db.models.signals import post_migrate, pre_migrate


class ApprovalsConfig(AppConfig):
    name = "approvals"
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        pre_migrate.connect(_before_migrations, sender=self)
        post_migrate.connect(_after_migrations, sender=self)
        # Django finds a thread's connection through asgiref, which first looks for an event loop by raising an
        # exception, about 25 times in a request. No query here runs in an event loop.
        if not isinstance(vars(connections).get("_connections"), threading.local):
            vars(connections)["_connections"] = threading.local()
        _register_channels()


def _register_channels() -> None:
    from approvals.models import ChannelKind
    from approvals.notify.channels.registry import register
    from approvals.push import channel as push
    from approvals.slack import posting

    register(ChannelKind.PUSH, push.CHANNEL)
    register(ChannelKind.SLACK, posting.CHANNEL)


def _before_migrations(plan: list[Any], **_details: Any) -> None:
    from approvals.models import append_only

    if plan:
        append_only.lift()


def _after_migrations(**_details: Any) -> None:
    from approvals.operations import installation

    if not installation.needs_migration():
        installation.prepare()
