"""What a restore ends, whichever way the database came back."""

import pytest
from django.utils import timezone

from admission.admin.changes import Invite, SetRole, SetSecondAdmin
from approvals.accounts import links, people
from approvals.audit import verify
from approvals.audit.chain import Walk
from approvals.core import identities
from approvals.models import Event, Proposal, StandingApproval
from approvals.operations import admin_changes
from approvals.operations.backups import invalidation
from tests.support.shop import charges, codes, note, refund
from tests.support.standing import Team, call


def restore():
    return invalidation.void(timezone.now())


@pytest.mark.parametrize("later", ["1s", "2d"])
def test_every_approval_expires_and_says_why_however_old_the_backup(shop, clock, later):
    granted = [shop.approved(), shop.waiting(note())]
    clock.advance(later)
    assert restore().approvals == 2
    for card_id in granted:
        state = shop.bot.preflight(card_id, expect=409)["state"]
        assert (state["status"], codes(state)) == ("expired", ["restored"])
        assert "restored from a backup" in state["message"]
    assert Event.objects.filter(type="backup_restored").get().data["approvals"] == 2
    verify.verify(Walk())


def test_an_automatic_action_that_may_have_run_goes_to_a_person_who_is_told(shop, clock):
    card_id = shop.waiting(note())
    restore()
    copy = shop.bot.submit(note())
    assert (copy["status"], "open_in_backup" in codes(copy)) == ("requires_approval", True)
    assert shop.bot.submit(note("Another"))["status"] == "auto_candidate"
    clock.advance("2d")
    assert shop.bot.revise(card_id, note())["status"] == "requires_approval"
    assert "It may have run already" in shop.site.person("ada").http.get(f"/cards/{card_id}").text


def test_a_card_that_waited_for_another_does_not_become_automatic(shop):
    shop.bot.preflight(first := shop.waiting(note()))
    second = shop.waiting(note())
    restore()
    shop.bot.report(first)
    assert shop.status(second) == "requires_approval"


def test_votes_are_void_and_can_be_given_again(shop):
    card_id = shop.waiting(refund(900))
    shop.approve(card_id, shop.site.person("fay", ["finance"]))
    assert restore().waiting == 1
    state = shop.approve(card_id, shop.site.person("gus", ["finance"]))
    assert (state["status"], "open_in_backup" in codes(state)) == ("requires_approval", True)
    shop.approve(card_id, shop.site.person("fay"))
    assert shop.bot.preflight(card_id)["allowed"]
    assert shop.bot.preflight(card_id)["replayed"]


def test_a_refresh_does_not_bring_back_an_approval_whose_evidence_was_stale(shop, clock):
    def body():
        return refund(evidence=[charges(version="1", max_age="2m")])

    card_id = shop.approved(body())
    clock.advance("3m")
    assert shop.status(card_id) == "needs_evidence"
    restore()
    assert shop.bot.revise(card_id, body())["status"] == "requires_approval"


def test_a_waiting_card_that_times_out_still_says_that_it_may_have_run(shop, clock):
    card_id = shop.waiting()
    clock.advance("2d")
    restore()
    assert codes(shop.bot.read(card_id)) == ["timed_out", "open_in_backup"]


def test_a_preflight_is_not_replayed_but_its_report_is_taken(shop):
    card_id = shop.admitted()
    shop.bot.preflight(reading := shop.waiting(note(action={"tool": "orders.read"})))
    restore()
    for each in (card_id, reading):
        assert shop.bot.preflight(each, expect=409)["code"] == "already_admitted"
    assert shop.bot.report(card_id)["outcome"]["result"] == "succeeded"


def test_a_standing_approval_ends(site):
    team = Team(site)
    team.run(team.give())
    assert restore().standing == 1
    assert StandingApproval.objects.get().ending == "restored"
    assert team.bot.submit(call())["status"] == "requires_approval"


def test_sign_ins_links_and_proposals_end(site):
    first_admin = people.invite_first_admin()
    ada = site.person("ada")
    restore()
    assert identities.setup_invitation(first_admin) is None
    assert ada.http.get("/").status_code == 302

    root, _ruth = (site.add_user(name, admin=True) for name in ("root", "ruth"))
    secret, secret_hash = links.new_secret()
    admin_changes.submit(None, SetSecondAdmin(on=True))
    admin_changes.submit(None, Invite(username="ivy", role="admin", secret_hash=secret_hash))
    admin_changes.submit(root, SetRole(username="ada", role="admin"))
    assert identities.link_with(secret)
    restore()
    assert (identities.link_with(secret), Proposal.objects.get().status) == (None, "lapsed")
