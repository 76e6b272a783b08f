"""Old cards are erased, once the admins have said so."""

import pytest
from django.core.management import CommandError, call_command

from admission.admin.changes import SetRetention, SetSecondAdmin
from approvals.cards import erasure, sweep
from approvals.models import Card, Proposal
from approvals.operations import admin_changes
from approvals.worker import tasks
from tests.approvals.audit.test_erasure import observe, verify_everywhere
from tests.approvals.web.admin.doing import answer, post
from tests.approvals.web.reading import visit
from tests.support.shop import MATRIX, refund
from tests.support.standing import MATRIX as STANDING, Team

PAGE = "/admin/retention"


def keep_for(days):
    admin_changes.submit(None, SetRetention(days=days))


def erased():
    return {str(each) for each in Card.objects.filter(holds_content=False).values_list("id", flat=True)}


def finished(shop, order=1):
    card_id = shop.admitted(refund(order=order))
    shop.bot.report(card_id)
    return card_id


def test_only_old_cards_that_nobody_needs_are_erased(shop, clock):
    old, taken, _unsettled = finished(shop), shop.waiting(refund(order=2)), shop.admitted(refund(order=3))
    shop.ada.decide(taken, "take_over", reason="Mine")
    shop.site.apply_matrix(MATRIX.replace("require: [scope, evidence]", "require: []\n    verify: true"))
    _to_accept = finished(shop, 4)
    clock.advance("1h")
    sweep.sweep()
    clock.advance("2d")
    young = shop.waiting(refund(order=5))
    shop.bot.withdraw(young)
    clock.advance("1d")
    assert erasure.erase_old(60) == 0
    keep_for(3)
    assert (erasure.erase_old(60), erased()) == (1, {old})
    assert shop.bot.read(old)["erased"]["retention_days"] == 3
    assert visit(shop.ada, "/?tab=closed").listed == [young, old]

    observe(shop.ada, old, summary="Later")
    assert (erasure.erase_old(60), erased()) == (0, set())
    clock.advance("3d")
    assert (erasure.erase_old(0), erasure.erase_old(60), erased()) == (1, 1, {old, young})
    assert shop.bot.read(old)["observations"][0]["erased"]
    assert "Later" not in verify_everywhere()


def test_tidying_erases(shop, clock, monkeypatch):
    monkeypatch.setattr(tasks, "close_old_connections", lambda: None)
    card_id = finished(shop)
    keep_for(3)
    clock.advance("3d1s")
    tasks.tidy()
    assert erased() == {card_id}


def test_a_standing_approval_in_force_keeps_its_card(site, clock):
    team = Team(site)
    site.apply_matrix(STANDING.replace("standing_for: 1h", "standing_for: 5d"))
    team.run(team.give(lasts="5d"))
    keep_for(3)
    clock.advance("4d")
    assert erasure.erase_old(60) == 0
    clock.advance("2d")
    assert erasure.erase_old(60) == 1


def test_a_card_that_cannot_be_erased_holds_up_no_other(shop, clock):
    faulty, sound = finished(shop), finished(shop, 2)
    Card.objects.filter(id=faulty).update(state_text="{}")
    keep_for(3)
    clock.advance("4d")
    assert (erasure.erase_old(60), erased()) == (1, {sound})


def test_the_page_counts_before_it_changes_anything(shop, clock):
    finished(shop)
    clock.advance("4d")
    root = shop.site.person("root", admin=True)
    assert "This would erase 1 card now" in visit(root, f"{PAGE}?days=+3+Days")["confirm"]
    assert "This would erase 0 cards now" in visit(root, f"{PAGE}?days=5")["confirm"]
    for unfit, complaint in (("2", "from 3 to 3650"), ("9999", "from 3 to 3650"), ("3h", "whole number of days")):
        assert complaint in visit(root, f"{PAGE}?days={unfit}")
        assert complaint in post(root, PAGE, do="age", days=unfit)
    assert erasure.retention_days() is None
    assert "1 card is about to be erased" in post(root, PAGE, do="age", days="3")["retention"]
    assert "Off" in post(root, PAGE, do="off")["retention"]


def test_what_erases_more_waits_for_the_second_admin(site, root):
    second = site.person("second", admin=True)
    admin_changes.submit(None, SetSecondAdmin(on=True))
    assert "Erase the content of cards after 30 days" in post(root, PAGE, do="age", days="30")
    assert (erasure.retention_days(), answer(root).status) == (None, 403)
    answer(second)
    post(root, PAGE, do="age", days="10")
    assert erasure.retention_days() == 30
    post(root, PAGE, do="age", days="60")
    assert (erasure.retention_days(), answer(second).status) == (60, 409)
    post(root, PAGE, do="off")
    assert (erasure.retention_days(), Proposal.objects.count()) == (None, 2)


def test_the_command_asks_before_it_erases(shop, clock, capsys):
    finished(shop)
    clock.advance("4d")
    for value, complaint in (("3d", "would erase now: 1"), ("0", "from 3"), ("on", "whole number"), ("", "whole")):
        with pytest.raises(CommandError, match=complaint):
            call_command("setting", "retention", value)
    assert erasure.retention_days() is None
    call_command("setting", "retention", "3", "--yes")
    call_command("setting", "Retention", "OFF")
    assert capsys.readouterr().out.splitlines() == [
        "The content of cards is erased after 3 days. Cards still to erase: 1.",
        "Retention is off.",
    ]
