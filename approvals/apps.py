from typing import Any

from django.apps import AppConfig
from django.db.models.signals import post_migrate, pre_migrate


class ApprovalsConfig(AppConfig):
    name = "approvals"
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        pre_migrate.connect(_before_migrations, sender=self)
        post_migrate.connect(_after_migrations, sender=self)


def _before_migrations(plan: list[Any], **_details: Any) -> None:
    from approvals.models import append_only

    if plan:
        append_only.lift()


def _after_migrations(**_details: Any) -> None:
    from approvals.operations import installation

    if not installation.needs_migration():
        installation.prepare()
