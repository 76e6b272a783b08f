"""The provider never says that someone has left. Their access lapses when they stop signing in."""

from datetime import timedelta

import pytest
from allauth.socialaccount.models import SocialAccount
from django.core.management import CommandError, call_command
from django.utils import timezone

from admission.admin.changes import ChangeGroups
from approvals.accounts import people
from approvals.core import policy
from approvals.core.identities import admins
from approvals.models import StandingApproval, User
from approvals.notify import delivery, delivery_threads, dispatch, receivers
from approvals.operations import admin_changes
from approvals.worker import tasks
from tests.approvals.web.accounts.browsing import Browser, events, through
from tests.approvals.web.admin.doing import user
from tests.approvals.web.reading import visit
from tests.support.callers import PASSWORD
from tests.support.cards import matrix_with, plain_card
from tests.support.mail_server import SENDER, MailServer

pytestmark = pytest.mark.faults


@pytest.fixture(autouse=True)
def _keep_the_connection(monkeypatch):
    """The test's own transaction lives on it."""
    for module in (tasks, delivery_threads, delivery):
        monkeypatch.setattr(module, "close_old_connections", lambda: None)


@pytest.fixture
def subjects(settings):
    """The subjects of the mail that has gone out since the last call."""

    def subjects():
        smtp.messages.clear()
        dispatch.dispatch_backlog()
        delivery_threads.drain("email")
        return [each["Subject"].strip().removeprefix("[Secondkey] ").split(":")[0] for each in smtp.messages]

    with MailServer() as smtp:
        settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
        settings.EMAIL_HOST, settings.EMAIL_PORT, settings.DEFAULT_FROM_EMAIL = "127.0.0.1", smtp.port, SENDER
        yield subjects


@pytest.fixture
def kim(site, provider):
    """In `reviewers` by the provider's claim, and in `finance` by an admin's hand."""
    provider.knows("kim", ["eng"])
    through(browser := Browser(site), "kim")
    admin_changes.submit(None, ChangeGroups(username="kim", join=("finance",)))
    receivers.set_email(None, user("kim"), "kim@example.com")
    return browser


def tidy_with_sign_ins_days_ago(days):
    then = timezone.now() - timedelta(days=days)
    User.objects.update(last_login=then)
    SocialAccount.objects.update(last_login=then)
    tasks.tidy.run()


@pytest.mark.parametrize("group", ["reviewers", "finance"])
def test_votes_standing_approvals_and_notices_end_and_a_sign_in_brings_the_groups_back(site, kim, subjects, group):
    site.apply_matrix(matrix_with({"name": "all", "route": "approval", "reviewers": group, "standing_for": "1h"}))
    robot = site.agent()
    card = robot.submit(plain_card())
    kim.decide(card["id"], "approve", standing={"for": "1h", "uses": 5})
    tidy_with_sign_ins_days_ago(20)
    assert robot.read(card["id"])["status"] == "approved"

    tidy_with_sign_ins_days_ago(31)
    tasks.tidy.run()
    assert robot.read(card["id"])["status"] == "requires_approval"
    assert StandingApproval.objects.get().ended_at
    assert (user("kim").group_names, policy.group_sizes()[group], kim.is_in, subjects()) == (["finance"], 0, False, [])
    assert [(each.type, each.actor) for each in events("access_lapsed", "groups_changed")][-2:] == [
        ("access_lapsed", "single sign-on"),
        ("groups_changed", "single sign-on"),
    ]

    through(Browser(site), "kim")
    tasks.tidy.run()
    assert (user("kim").group_names, len(events("access_lapsed", "access_restored"))) == (["finance", "reviewers"], 2)
    assert robot.read(card["id"])["status"] == "requires_approval"
    assert subjects() == ["New card"]


def test_the_audit_log_accounts_for_a_lapse_and_notices_one_that_was_undone_behind_its_back(kim):
    tidy_with_sign_ins_days_ago(31)
    call_command("audit", "verify")
    User.objects.update(lapsed_at=None)
    with pytest.raises(CommandError):
        call_command("audit", "verify")


def test_someone_whom_the_provider_no_longer_maps_loses_the_use_of_every_group_at_once(site, provider, kim):
    provider.knows("kim", [])
    assert through(Browser(site), "kim").status == 403
    assert policy.group_sizes()["finance"] == 0


def test_one_notice_comes_a_week_before(site, kim, subjects):
    tidy_with_sign_ins_days_ago(22)
    assert subjects() == []
    tidy_with_sign_ins_days_ago(24)
    tasks.tidy.run()
    assert subjects() == ["Sign in to keep your access"]
    tasks.tidy.run()
    assert user("kim").receivers.get().deliveries.count() == 1


def test_the_time_is_a_setting_and_counts_from_the_last_sign_in(site, configure, kim):
    configure(LAPSE_AFTER="2d")
    site.add_user("ada", ["finance"])
    # As release 0.1.0 left it: the identity's own time is that of the first sign-in.
    SocialAccount.objects.update(last_login=timezone.now() - timedelta(days=400))
    tasks.tidy.run()
    assert policy.group_sizes()["finance"] == 2
    tidy_with_sign_ins_days_ago(3)
    assert policy.group_sizes()["finance"] == 1
    root = site.person("root", admin=True)
    assert "Access lapsed" in visit(root, "/admin/people")
    assert "Suspended the access of kim" in visit(root, "/admin/activity")
    people.set_password("kim", PASSWORD)
    assert policy.group_sizes()["finance"] == 2


def test_a_mapped_role_lapses_too_except_for_the_last_admin(site, provider, configure):
    configure(ADMINS="root")
    for name in ("kim", "lin"):
        provider.knows(name, ["root", "eng"])
        through(Browser(site), name)
    tidy_with_sign_ins_days_ago(31)
    assert (admins(), policy.group_sizes()["reviewers"]) == ({"lin"}, 0)
    through(Browser(site), "kim")
    assert admins() == {"kim", "lin"}
