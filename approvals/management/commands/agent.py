from typing import Any

from django.core.management.base import CommandParser

from approvals.accounts import agents
from approvals.core import policy
from approvals.management import base


class Command(base.Command):
    help = "Adds an agent, or revokes its tokens."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(required=True, dest="action")
        add = actions.add_parser("add", help="Add an agent, and print its token, which cannot be shown again.")
        add.add_argument("name")
        add.add_argument("--environment", action="extend", nargs="+", required=True, help="May be repeated.")
        add.add_argument("--owner", help="The person who answers for it. They cannot give an independent approval.")
        actions.add_parser("revoke", help="Revoke all its tokens.").add_argument("name")

    def handle(self, *args: Any, action: str, name: str, **options: Any) -> None:
        base.require_database()
        if action == "add":
            agent, secret = agents.add_agent(None, name, options["environment"], options["owner"])
            self.stdout.write(secret)
            for missing in sorted(set(agent.environments) - set(policy.in_force().matrix.environments)):
                self.warn(f"The matrix has no environment '{missing}'. Until it does, cards for it are blocked.")
        else:
            agent = agents.get_agent(name)
            for token in agent.tokens.all():
                agents.revoke_token(None, token.pk)
            self.stdout.write(f"No token of {agent.name} works now.")
