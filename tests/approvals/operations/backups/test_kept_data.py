"""Every later release must pass this for every kept data directory. Mend the product, never the kept files."""

import pytest
import time_machine
from django.utils import timezone

from approvals.display.values import previews
from approvals.models import Card, Receiver
from approvals.notify import dispatch
from tests.approvals.web.accounts.browsing import Browser
from tests.support import released_data
from tests.support.authenticators import totp
from tests.support.callers import Agent, Person
from tests.support.in_process import URL, DjangoTransport, Site


def assert_lists_are_filled_in():
    cards = list(Card.objects.all())
    assert [card.gist for card in cards] == [previews.gist(card.body, card.state, timezone.now()) for card in cards]
    assert any(card.gist.arguments for card in cards)


def test_a_data_directory_is_kept():
    assert released_data.RELEASES


@pytest.mark.parametrize("release", released_data.RELEASES, ids=lambda folder: folder.name)
def test_a_kept_data_directory_opens_whole(release, run_in, tmp_path):
    expected = released_data.unpack(release, data_dir := tmp_path / "data")
    (checkpoint := tmp_path / "checkpoint").write_text(expected["checkpoint"])
    with time_machine.travel(expected["at"]):
        run_in(data_dir, "migrate")
        assert "is whole" in run_in(data_dir, "audit", "verify", "--checkpoints", checkpoint)
        with released_data.working_in(data_dir):
            assert_lists_are_filled_in()
            bot = Agent(URL, expected["token"], transport=DjangoTransport())
            admin = Person(URL, **expected["admin"], transport=DjangoTransport())
            for name, card in expected["cards"].items():
                assert released_data.stable_fields(bot.read(card["id"])) == card["state"], name
                assert [each["type"] for each in bot.events(card["id"])] == card["events"], name
                page = admin.http.get(f"/cards/{card['id']}")
                assert (page.status_code, card["id"] in page.text) == (200, True), name

            assert {each.kind: each.address for each in Receiver.objects.all()} == expected["addresses"]
            assert Receiver.objects.get(kind="webhook").secret == expected["webhook_secret"]

            factor = expected["second_factor"]
            for code in (totp(factor["totp_secret"]), factor["recovery_code"]):
                (browser := Browser(Site())).sign_in(factor["name"])
                assert not browser.is_in
                browser.give(code)
                assert browser.is_in

            erased = bot.read(expected["cards"]["erased"]["id"])
            assert expected["erasure"].items() <= erased["erased"].items()
            assert "args" not in erased["card"]["action"]
            assert released_data.ERASED_TEXT not in (release / "database.sql").read_text("utf-8")

            for name in ("approved", "covered", "automatic"):
                assert bot.preflight(expected["cards"][name]["id"])["allowed"], name
            assert bot.preflight(expected["cards"]["succeeded"]["id"], expect=409)["code"] == "already_admitted"
            dispatch.dispatch_backlog()
        assert "is whole" in run_in(data_dir, "audit", "verify", "--checkpoints", checkpoint)
