"""What release 0.1.0 stored loses its plain hashes, and neither a block nor its audit chain, on both databases."""

import re
import shutil
import sqlite3
from contextlib import closing

import pytest
import time_machine
from django.core.management import CommandError, call_command
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor

from approvals.audit import checkpoints, verify
from approvals.audit.chain import Walk
from approvals.config import databases, keys
from approvals.models import Card, Delivery
from approvals.operations.backups import table_copy
from tests.approvals.audit.test_erasure import verify_everywhere
from tests.approvals.audit.test_keyed_hashes import tables_with
from tests.support import released_data
from tests.support.callers import Agent
from tests.support.in_process import URL, DjangoTransport
from tests.support.shop import codes, note

RELEASE = released_data.FIXTURES / "data-0.1.0"
TOKEN = "agent_id, secret_hash, last_digits, created_at"
# The kept directory has no declared doubt, and no notice of a rejected action that was asked for again.
# A large state gets a shorter copy for lists.
MORE_PLAIN_HASHES = """
UPDATE approvals_card
SET state_text = json_set(state_text, '$.doubted_actions', json_array(action), '$.padding', printf('%20000s', ''))
WHERE result = 'unknown';
UPDATE approvals_delivery SET body = 'again ' || (SELECT action FROM approvals_card WHERE status = 'rejected')
WHERE id = (SELECT min(id) FROM approvals_delivery);
"""


@pytest.fixture
def released(tmp_path):
    """The kept directory as `tmp_path / "data"`. What is expected of it includes every plain hash that it holds."""
    expected = released_data.unpack(RELEASE, tmp_path / "data")
    with closing(sqlite3.connect(tmp_path / "data" / keys.DATABASE_FILE)) as database:
        database.executescript(MORE_PLAIN_HASHES)
        found = "SELECT action FROM approvals_card UNION SELECT terms FROM approvals_standingapproval"
        plain = set(re.findall("[0-9a-f]{64}", repr(database.execute(found).fetchall())))
    with time_machine.travel(expected["at"]):
        yield expected | {"plain": plain}


@pytest.fixture(scope="module")
def upgraded_once(tmp_path_factory):
    return tmp_path_factory.mktemp("upgraded") / "data"


@pytest.fixture
def upgraded(released, run_in, tmp_path, upgraded_once):
    """Like `released`, after the upgrade. Only the first test migrates, and the others get a copy."""
    if upgraded_once.exists():
        shutil.copytree(upgraded_once, tmp_path / "data", dirs_exist_ok=True)
    else:
        run_in(tmp_path / "data", "migrate")
        shutil.copytree(tmp_path / "data", upgraded_once)
    return released


def fill_as_the_release_did(source):
    executor = MigrationExecutor(connection)
    others = [each for each in executor.loader.graph.leaf_nodes() if each[0] != "approvals"]
    with closing(sqlite3.connect(source)) as database, transaction.atomic():
        executor.migrate([*others, ("approvals", "0015_failed_attempts")])
        call_command("createcachetable", verbosity=0)
        table_copy.copy_all(database)


def upgrade(released):
    holders = {f"approvals_{name}" for name in ("card", "claim", "mark", "standingapproval", "delivery")}
    assert tables_with(*released["plain"]) == holders
    call_command("migrate", verbosity=0)
    assert tables_with(*released["plain"]) == set()
    hashes = dict(Card.objects.values_list("id", "action"))
    call_command("migrate", verbosity=0)
    assert dict(Card.objects.values_list("id", "action")) == hashes
    assert Delivery.objects.filter(body=f"again {Card.objects.get(status='rejected').action}").exists()


def assert_whole(released):
    bot, cards = Agent(URL, released["token"], transport=DjangoTransport()), released["cards"]
    for name, card in cards.items():
        assert released_data.stable_fields(bot.read(card["id"])) == card["state"], name
    assert_nothing_is_lifted(bot, cards)
    erased_body = dict(cards["failed"]["state"]["card"])
    order = int(Card.objects.get(id=cards["covered"]["id"]).body.action.args["order"]) + 1
    erased_body["action"] = erased_body["action"] | {"args": {"order": order, "amount": 100}}
    assert "repeated" in codes(bot.submit(erased_body))
    assert bot.submit(cards["covered"]["state"]["card"])["status"] == "approved"
    for name in ("approved", "covered", "automatic"):
        assert bot.preflight(cards[name]["id"])["allowed"], name
    verify.verify(Walk([checkpoints.read(released["checkpoint"])[0]]))
    verify_everywhere()


def assert_nothing_is_lifted(bot, cards):
    for name, code in [
        ("in flight", "in_flight"),
        ("unknown", "effect_unknown"),
        ("taken over", "taken_over"),
        ("rejected", "previously_rejected"),
    ]:
        body = cards[name]["state"]["card"]
        assert code in codes(bot.submit(body)), name
        if code in ("effect_unknown", "taken_over"):
            assert code in codes(bot.submit(note("Another action", body["action"]["args"]["order"]))), name
    assert bot.submit(note("Unrelated", 1000))["status"] == "auto_candidate"


def test_the_upgrade_on_sqlite(released, tmp_path, django_db_blocker):
    with django_db_blocker.unblock(), released_data.working_in(tmp_path / "data"):
        upgrade(released)
        files = b"".join(each.read_bytes() for each in (tmp_path / "data").iterdir())
        assert [each for each in released["plain"] if each.encode() in files] == []
        assert_whole(released)


def test_the_upgrade_on_postgresql(released, tmp_path, django_db_blocker, postgres):
    database = databases.postgresql(url := postgres.create_database(), threads=1)
    # Django keeps one pool for each alias, and that of the tests' own database may have this one.
    del database["OPTIONS"]["pool"]
    with django_db_blocker.unblock(), released_data.working_in(tmp_path / "data", database):
        fill_as_the_release_did(tmp_path / "data" / keys.DATABASE_FILE)
        upgrade(released)
        assert_whole(released)
    postgres.drop_database(url)


@pytest.mark.parametrize("secret_key", ["kept", "lost"])
def test_a_backup_holds_the_hash_key_and_lifts_no_block_without_it(upgraded, run_in, tmp_path, secret_key):
    run_in(tmp_path / "data", "backup", backup := tmp_path / "backup.zip")
    run_in(tmp_path / "new", "restore", backup, *["--accept-new-key"] * (secret_key == "lost"))
    hashes = []
    for name in ("data", "new"):
        with released_data.working_in(tmp_path / name):
            hashes.append(set(Card.objects.values_list("action", flat=True)))
    assert hashes[0] == hashes[1] if secret_key == "kept" else hashes[0].isdisjoint(hashes[1])
    with released_data.working_in(tmp_path / "new"):
        assert_nothing_is_lifted(Agent(URL, upgraded["token"], transport=DjangoTransport()), upgraded["cards"])


@pytest.mark.parametrize(
    ("forgery", "is_before", "named"),
    [
        ("UPDATE approvals_user SET role = 'admin' WHERE username = 'ada'", True, "'ada' has an active account as"),
        (f"INSERT INTO approvals_token ({TOKEN}) VALUES (1, '0', '0', '2026-01-15')", True, "working token"),
        ("UPDATE approvals_token SET secret_hash = '0'", False, "working token"),
    ],
    ids=["a role", "a new token", "a swapped token"],
)
def test_the_upgrade_vouches_for_no_forged_right(request, run_in, tmp_path, forgery, is_before, named):
    request.getfixturevalue("released" if is_before else "upgraded")
    with closing(sqlite3.connect(tmp_path / "data" / keys.DATABASE_FILE)) as database, database:
        database.execute(forgery)
    run_in(tmp_path / "data", "migrate")
    with pytest.raises(CommandError, match=named):
        run_in(tmp_path / "data", "audit", "verify")
