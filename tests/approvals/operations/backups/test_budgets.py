"""A budget's sums come through a backup and a move."""

from contextlib import closing

import pytest

from tests.approvals.web.budgets.refunds import Refunds
from tests.support.callers import Agent
from tests.support.server import Server

pytestmark = pytest.mark.faults


def assert_sums_are_kept(refunds, server):
    assert "180.1 of 200 used; this makes 225.1" in refunds.ask(45)["message"]
    refunds.pay(1)
    assert "181.1 of 200 used" in refunds.ask(45)["message"]
    assert "is whole" in server.cli("audit", "verify").stdout


def test_sums_are_restored_and_moved(server, postgres, tmp_path):
    refunds = Refunds(server)
    [undone] = refunds.pay(10, result="failed")
    server.person("ada").post(f"cards/{undone['id']}/observations", {"effect": "not_happened", "summary": "Looked"})
    refunds.pay(45, 45, 45, 45, 0.1)
    server.cli("backup", file := server.directory / "backup")
    server.stop()

    server.settings["SECONDKEY_DATABASE_URL"] = target = postgres.create_database()
    try:
        server.cli("move")
        assert_sums_are_kept(refunds, server.start())
    finally:
        server.kill()
        postgres.drop_database(target)

    (directory := tmp_path / "restored").mkdir()
    with closing(Server(directory)) as restored:
        restored.cli("restore", file)
        refunds.bot = restored.start().keep(Agent(restored.url, refunds.bot.token))
        assert_sums_are_kept(refunds, restored)
