from typing import Any

from django.core.management.base import CommandParser

from approvals.core import pauses
from approvals.management import base
from approvals.models import Pause


class Command(base.Command):
    help = "Turns off the stop switch that has these very filters."

    def add_arguments(self, parser: CommandParser) -> None:
        base.add_switch_filters(parser)

    def handle(self, *args: Any, agent: str | None, environment: str | None, **options: Any) -> None:
        base.require_database()
        lifted = pauses.resume(None, agent=agent, environment=environment)
        self.stdout.write("Resumed." if lifted else "No switch with these filters was on.")
        for pause in Pause.objects.select_related("agent").order_by("id"):
            self.warn(f"Still paused: {pause.subject} ({pause.reason})")
