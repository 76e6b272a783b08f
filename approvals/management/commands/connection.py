import sys
from typing import Any

from django.core.management.base import CommandError, CommandParser

from admission.admin import connections as rules
from admission.admin.changes import AddConnection, ChangeConnection, Headers, RemoveConnection
from approvals.connections import changing, probe, sealing
from approvals.core import policy
from approvals.management import base
from approvals.models import Connection
from approvals.operations import admin_changes

_URL = "Its base address, such as https://shop.example/api."
_ENVIRONMENT = "An environment whose cards may use it. May be repeated."
_HEADERS = "Read its headers from standard input, as `Name: value` lines."


class Command(base.Command):
    help = "Adds, lists, changes, tests and removes the connections that lookups use."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(required=True, dest="action")
        add = actions.add_parser("add", help="Add a connection.")
        actions.add_parser("list", help="List the connections, without their secrets.")
        change = actions.add_parser("change", help="Change what is given. A new address needs the headers again.")
        for each in (add, change):
            each.add_argument("name")
            each.add_argument("--url", required=each is add, help=_URL)
            each.add_argument("--environment", action="extend", nargs="+", required=each is add, help=_ENVIRONMENT)
            headers = each.add_mutually_exclusive_group()
            headers.add_argument("--header-stdin", action="store_true", help=_HEADERS)
            headers.add_argument("--no-headers", action="store_true", help="Send no headers of its own.")
        test = actions.add_parser("test", help="Send one GET, and say how it ended. It fails unless JSON comes back.")
        test.add_argument("name")
        test.add_argument("path", nargs="?", default="", help="What to add to its address, such as /orders/7.")
        actions.add_parser("remove", help="Remove a connection and its secret.").add_argument("name")

    def handle(self, *args: Any, action: str, **options: Any) -> None:
        base.require_database()
        getattr(self, f"_{action}")(**options)

    def _add(self, name: str, url: str, environment: list[str], **options: Any) -> None:
        headers = _given_headers(**options)
        admin_changes.submit(None, AddConnection(connection=name, url=url, environments=environment, headers=headers))
        self._report(changing.get_connection(name))

    def _change(self, name: str, url: str | None, environment: list[str] | None, **options: Any) -> None:
        connection, headers = changing.get_connection(name), _given_headers(**options)
        if url is None and environment is None and headers is None:
            raise CommandError("Give --url, --environment, --header-stdin or --no-headers.")
        terms = {"url": connection.url if url is None else url, "environments": environment or connection.environments}
        admin_changes.submit(None, ChangeConnection(connection=connection.name, headers=headers, **terms))
        self._report(changing.get_connection(name))

    def _list(self, **_options: Any) -> None:
        lines = map(_described, Connection.objects.order_by("name"))
        self.stdout.write("\n".join(lines) or "There are no connections.")

    def _test(self, name: str, path: str, **_options: Any) -> None:
        result = probe.run(None, name, path)
        status = f"HTTP {result.status}, " if result.status else ""
        said = f"{result.sentence} (GET {result.url}, {status}{result.milliseconds} ms)"
        if not result.works:
            raise CommandError(said)
        self.stdout.write(said)

    def _remove(self, name: str, **_options: Any) -> None:
        name = changing.get_connection(name).name
        admin_changes.submit(None, RemoveConnection(connection=name))
        self.stdout.write(f"The connection {name} is removed.")
        if tools := rules.tools_by_connection(policy.in_force().matrix).get(name):
            self.warn(f"The matrix still names it, so the lookups of these tools will fail: {', '.join(tools)}.")

    def _report(self, connection: Connection) -> None:
        self.stdout.write(_described(connection))
        for missing in sorted(set(connection.environments) - set(policy.in_force().matrix.environments)):
            self.warn(f"The matrix has no environment '{missing}'.")


def _given_headers(*, header_stdin: bool, no_headers: bool, **_options: Any) -> Headers | None:
    if not header_stdin:
        return Headers() if no_headers else None
    try:
        headers = rules.parse_headers(sys.stdin.read(rules.LONGEST_HEADERS + 1))
    except UnicodeDecodeError:
        raise CommandError("Standard input is not UTF-8 text.") from None
    if not headers.names:
        raise CommandError("Standard input has no header. Give lines such as `Authorization: Bearer …`.")
    return headers


def _described(connection: Connection) -> str:
    environments, headers = ", ".join(connection.environments), ", ".join(connection.header_names) or "none"
    fault = "" if sealing.headers_of(connection) else " (unreadable: enter them again)"
    return f"{connection.name}  {connection.url}  environments: {environments}  headers: {headers}{fault}"
