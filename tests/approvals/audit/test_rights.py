"""`audit verify` compares who may do what with the log."""

from datetime import timedelta

import pytest
from allauth.socialaccount.models import SocialAccount
from django.db import transaction
from django.utils import timezone

from admission.admin import changes
from approvals.accounts import agents, links, people
from approvals.audit import token_hashes, verify, verify_rights
from approvals.audit.chain import Walk
from approvals.core import pauses
from approvals.models import Agent, Event, Group, Installation, Link, Pause, Proposal, StandingApproval, Token, User
from approvals.notify import dispatch
from approvals.operations import admin_changes
from tests.approvals.audit.test_chain import fault_in_database
from tests.approvals.audit.test_erasure import verify_everywhere
from tests.approvals.web.admin.doing import NEW_PASSWORD, user
from tests.support.shop import refund
from tests.support.standing import Team, call

HOUR = timedelta(hours=1)


def make(change, by="root"):
    admin_changes.submit(by and user(by), change)


def invite(name, role="reviewer", groups=()):
    secret, secret_hash = links.new_secret()
    make(changes.Invite(username=name, role=role, groups=groups, secret_hash=secret_hash))
    return secret


def issue_token(life=None, overlap=None):
    make(changes.IssueToken(agent="bot", token=agents.new_token(life)[1], overlap=overlap))
    return Token.objects.latest("id")


def finance():
    return Group.objects.get(name="finance")


@pytest.fixture
def office(shop, root):
    """With something of each kind that a forger could bring back."""
    shop.site.add_user("gone")
    make(changes.SetActive(username="gone", active=False))
    agents.revoke_token(None, issue_token().id)
    issue_token(life=HOUR)
    invite("kim")
    pauses.pause(None, "Stocktaking", environment="test")
    dispatch.dispatch_backlog()
    verify.verify(Walk())
    return shop


FORGERIES = {
    "'ada' is in the group 'finance'": lambda: user("ada").groups.add(finance()),
    "'ada' is in the group 'reviewers'": lambda: user("ada").groups.clear(),
    "'ada' is in the group 'other'": lambda: Group.objects.filter(name="reviewers").update(name="other"),
    "'finance' is a name of the group 'reviewers'": lambda: Group.objects.filter(name="finance").update(
        renamed_to=Group.objects.get(name="reviewers")
    ),
    "'bot' was called 'trusted'": lambda: Agent.objects.update(former_names=[["trusted", "2026-01-01T00:00:00Z"]]),
    "'ada' has an active account as 'admin'": lambda: User.objects.update(role="admin"),
    "'eve' has an active account": lambda: User.objects.create(username="eve"),
    "'gone' has an active account": lambda: User.objects.update(is_active=True),
    "'ada' signs in as 'eve'": lambda: SocialAccount.objects.create(user=user("ada"), provider="x", uid="eve"),
    "'bot' has the working token": lambda: Token.objects.create(agent=Agent.objects.get(), secret_hash="0"),
    "'bot' has the working token ": lambda: Token.objects.filter(pk=Token.objects.first().pk).update(secret_hash="0"),
    "Only the tables say that the agent 'bot' has": lambda: Token.objects.update(revoked_at=None),
    "with no end": lambda: Token.objects.update(expires_at=None),
    "'other' has the working token": lambda: Token.objects.update(agent=Agent.objects.create(name="other")),
    "'bot' may act in 'vault'": lambda: Agent.objects.update(environments=["vault"]),
    "'bot' is owned by 'ada'": lambda: Agent.objects.update(owner=user("ada")),
    "a link invites 'kim' as 'admin'": lambda: Link.objects.update(role="admin"),
    "a link invites 'kim' into the group 'finance'": lambda: Link.objects.update(groups=["finance"]),
    "a link resets the password of 'root'": lambda: Link.objects.update(purpose="reset", username="root"),
    "a stop switch is on for every agent in 'test'": lambda: Pause.objects.all().delete(),
    "version 1 of the matrix is in force": lambda: Installation.objects.update(matrix_id=1),
    "the second admin is on": lambda: Installation.objects.update(second_admin=True),
    "retention is 3 days": lambda: Installation.objects.update(retention_days=3),
    "cannot be read": lambda: Agent.objects.update(environments=7),
}


def test_a_right_that_is_written_straight_into_its_table_is_named(office):
    for named, forge in FORGERIES.items():
        with transaction.atomic():
            forge()
            assert named in fault_in_database(), named
            transaction.set_rollback(True)


def test_every_honest_change_is_whole(office, clock):
    people.use_link(invite("lee", "admin", ("finance", "new")), NEW_PASSWORD)
    invite("kim", "auditor")
    secret, secret_hash = links.new_secret()
    for step in [
        lambda: make(changes.ChangeGroups(username="ada", join=("finance",), leave=("reviewers",))),
        lambda: make(changes.SetRole(username="ada", role="auditor")),
        lambda: make(changes.SetActive(username="gone", active=True)),
        lambda: make(changes.ResetPassword(username="ada", secret_hash=secret_hash)),
        lambda: people.use_link(secret, NEW_PASSWORD),
        lambda: make(changes.ChangeEnvironments(agent="bot", grant=("vault",), withdraw=("test",))),
        lambda: make(changes.SetOwner(agent="bot", owner="ada")),
        lambda: issue_token(life=9 * HOUR, overlap=2 * HOUR),
        lambda: clock.advance("3h"),
        lambda: pauses.pause(None, "Again", agent="bot"),
        lambda: pauses.resume(None, environment="test"),
        lambda: make(changes.RenameAgent(agent="bot", name="robot")),
        lambda: make(changes.RenameGroup(group="new", name="newer")),
        lambda: make(changes.RenameGroup(group="newer", name="newest")),
        lambda: make(changes.RenameGroup(group="newest", name="new")),
        lambda: make(changes.RetireGroup(group="new")),
        lambda: make(changes.RetireAgent(agent="robot")),
        lambda: make(changes.SetRetention(days=30)),
        lambda: make(changes.SetSecondAdmin(on=True)),
        lambda: make(changes.SetRole(username="ada", role="admin")),
        lambda: admin_changes.confirm(user("lee"), Proposal.objects.get().pk),
        lambda: clock.advance("8d"),
    ]:
        step()
        verify_rights.check()
    assert user("ada").is_admin
    verify_everywhere()


def test_a_later_honest_change_vouches_for_no_forged_row(office):
    user("ada").groups.add(finance())
    make(changes.ChangeGroups(username="ada", join=("on-call",)))
    make(changes.SetRole(username="ada", role="admin"))
    assert fault_in_database().endswith("no record. Only the tables say that 'ada' is in the group 'finance'.")


def test_nor_does_joining_on_a_forged_invitation(office):
    secret = invite("eve")
    Link.objects.update(role="admin")
    people.use_link(secret, NEW_PASSWORD)
    assert "Only the tables say that 'eve' has an active account as 'admin'" in fault_in_database()


def test_an_admin_can_end_a_forged_right_that_nobody_used(office):
    user("ada").groups.add(finance())
    User.objects.create(username="eve")
    token = Token.objects.create(agent=Agent.objects.get(), secret_hash="0")
    make(changes.ChangeGroups(username="ada", leave=("finance",)))
    make(changes.SetActive(username="eve", active=False))
    assert "working token" in fault_in_database()
    agents.revoke_token(None, token.id)
    verify_everywhere()


def test_a_forged_membership_that_was_used_is_found_after_it_is_gone(office):
    user("ada").groups.add(finance())
    office.approve(card_id := office.waiting(refund(900)))
    user("ada").groups.remove(finance())
    assert fault_in_database().startswith(f"Card {card_id} was decided by 'ada' for the group 'finance', which")


def test_so_is_a_forged_role(office):
    User.objects.filter(username="ada").update(role="admin")
    make(changes.ChangeGroups(username="ada", join=("finance",)), by="ada")
    User.objects.filter(username="ada").update(role="reviewer")
    assert "is by 'ada', who by the log was no admin then" in fault_in_database()


@pytest.mark.parametrize("ending", ["used up", "time", "pause"])
def test_a_standing_approval_that_was_revived_in_its_row_is_found_once_it_is_used(site, clock, ending):
    team = Team(site)
    team.run(team.give(uses=1 if ending == "used up" else 5))
    if ending == "time":
        clock.advance("2h")
    elif ending == "pause":
        pauses.pause(None, "Enough")
        pauses.resume(None)
    verify_everywhere()
    row, until = StandingApproval.objects.get(), timezone.now() + HOUR
    terms = row.facts.model_copy(update={"uses": 9, "until": until}).model_dump_json()
    StandingApproval.objects.update(terms=terms, uses=9, until=until, ended_at=None)
    team.run(team.bot.submit(call()))
    assert ("had ended" if ending == "pause" else "more often or later") in fault_in_database()


def test_the_tokens_that_release_0_1_0_issued_shortened_and_revoked_are_whole(site, root, monkeypatch):
    def as_the_release_told(token):
        return {"last_digits": token.last_digits} if token.agent.tokens.count() > 1 else {}

    with monkeypatch.context() as patch:
        patch.setattr(token_hashes, "for_event", as_the_release_told)
        site.agent("bot")
        first, second = Token.objects.get(), issue_token(life=HOUR)
        issue_token(overlap=9 * HOUR)
        issue_token()
        for token in (first, second):
            agents.revoke_token(None, token.id)
    for _ in range(2):
        token_hashes.note_earlier_tokens()
    assert Event.objects.filter(type="tokens_noted").count() == 1
    agents.revoke_token(None, Token.objects.latest("id").id)
    verify_everywhere()
    Token.objects.filter(id=first.id).update(revoked_at=None)
    assert "working token" in fault_in_database()


def test_a_change_during_the_check_is_no_forgery(office, monkeypatch):
    read, joining = verify_rights._read, ["finance", "on-call"]

    def read_after_a_change():
        if joining:
            make(changes.ChangeGroups(username="ada", join=(joining.pop(),)))
        return read()

    monkeypatch.setattr(verify_rights, "_read", read_after_a_change)
    verify_rights.check()
    assert user("ada").group_names == ["finance", "on-call", "reviewers"]
