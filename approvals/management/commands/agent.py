from typing import Any

from django.core.management.base import CommandParser

from approvals.management import base
from approvals.selectors import policy
from approvals.services import agents


class Command(base.Command):
    help = "Adds an agent, and prints its token, which cannot be shown again."

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_subparsers(required=True).add_parser("add", help=self.help)
        add.add_argument("name")
        add.add_argument("--environment", action="extend", nargs="+", required=True, help="May be repeated.")
        add.add_argument("--owner", help="The person who answers for it. They cannot give an independent approval.")

    def handle(self, *args: Any, name: str, environment: list[str], owner: str | None, **options: Any) -> None:
        base.require_database()
        agent, token = agents.add_agent(None, name, environment, owner)
        self.stdout.write(token)
        for missing in sorted(set(agent.environments) - set(policy.in_force().matrix.environments)):
            self.warn(f"The matrix has no environment '{missing}'. Until it does, cards for it are blocked.")
