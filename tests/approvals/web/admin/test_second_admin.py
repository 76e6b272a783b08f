import io
import re
from typing import get_args

import pytest
from django.core.management import call_command
from django.db import connection

from admission.admin.changes import Change, PublishMatrix, SetActive, SetRole, SetSecondAdmin
from admission.analysis import validation
from admission.base.errors import Forbidden, Invalid, Refusal
from approvals.accounts.proposals import needs_second_admin
from approvals.core import identities, policy
from approvals.models import Agent, Event, Link, Proposal, Token, User
from approvals.operations import admin_changes
from tests.approvals.cards.test_races import together
from tests.approvals.web.admin.doing import (
    NEW_PASSWORD,
    answer,
    change_agent,
    change_person,
    invite,
    is_signed_in,
    latest_event,
    post,
    shown,
    use_link,
    user,
)
from tests.approvals.web.reading import visit
from tests.support.shop import MATRIX


def publish(admin, source=MATRIX):
    return admin_changes.submit(user(admin.name), PublishMatrix(source=source, note="Why", base=1))


WAYS = {
    "publish": publish,
    "invite": invite,
    "reset": lambda root: change_person(root, "ada", "reset"),
    "join a group": lambda root: change_person(root, "root", "groups", groups="reviewers"),
    "promote": lambda root: change_person(root, "ada", "role", role="admin"),
    "make an auditor a voter": lambda root: change_person(root, "audrey", "role", role="reviewer"),
    "deactivate an auditor": lambda root: change_person(root, "audrey", "active", active="False"),
    "demote": lambda root: change_person(root, "third", "role", role="reviewer"),
    "deactivate an admin": lambda root: change_person(root, "third", "active", active="False"),
    "reactivate": lambda root: change_person(root, "gone", "active", active="True"),
    "add an agent": lambda root: post(root, "/admin/agents", do="add", name="mine", environments="default"),
    "start with an agent": lambda root: post(root, "/start", name="mine"),
    "start with the example": lambda root: post(root, "/start", example="1"),
    "grant": lambda root: change_agent(root, "robot", "environments", environments="production"),
    "disown": lambda root: change_agent(root, "robot", "owner", owner=""),
    "token": lambda root: change_agent(root, "robot", "token", overlap=0),
    "turn off": lambda root: post(root, "/admin/proposals", do="setting", on="False"),
}


def in_force():
    tables = [User, User.groups.through, Link, Agent, Token]
    return (
        [list(each.objects.order_by("pk").values()) for each in tables],
        policy.in_force().version,
        needs_second_admin(),
    )


@pytest.mark.parametrize("way", WAYS)
def test_it_waits_for_another_admin(site, root, second, way):
    for name, role in {"ada": "reviewer", "audrey": "auditor", "third": "admin", "gone": "reviewer"}.items():
        User.objects.create(username=name, role=role, password="usable", is_active=name != "gone")
    site.agent(owner="root")
    before = in_force()
    WAYS[way](root)
    assert answer(root).status == 403
    assert in_force() == before
    assert answer(second).status == 200
    assert in_force() != before
    assert Event.objects.get(type="proposal_confirmed").actor == "second"
    assert "Confirmed: " in visit(root, "/admin/activity")


def test_it_is_off_at_first_and_needs_two_admins(root):
    assert "needs two active admins" in post(root, "/admin/proposals", do="setting", on="True")
    assert (publish(root), policy.in_force().version) == (None, 2)


def test_deactivating_a_reviewer_never_waits(site, root, second):
    ada = site.person("ada")
    change_person(root, "ada", "active", active="False")
    assert not is_signed_in(ada)


def test_two_admins_remain_while_it_is_on(root, second):
    assert "One admin alone could confirm nothing" in change_person(root, "second", "role", role="reviewer")


def test_neither_admin_alone_can_use_a_link(site, root, second):
    link = shown(invite(root, role="admin"))
    assert use_link(site, link).status == 403
    confirmed = answer(second)
    code = shown(confirmed, "code")
    assert link.partition("=")[2] not in confirmed.response.text
    assert code not in visit(root, Proposal.objects.get().get_absolute_url()).response.text
    assert [use_link(site, link, **guess).status for guess in ({}, {"code": "0000"})] == [400, 400]
    assert use_link(site, link, code=f" {code.upper().replace('-', ' ')} ").path == "/"


def test_turning_it_on_cancels_earlier_links(site, root):
    link = shown(invite(root, role="admin"))
    site.add_user("second", admin=True)
    post(root, "/admin/proposals", do="setting", on="True")
    assert use_link(site, link).status == 403


def test_what_would_be_refused_or_change_nothing_makes_no_proposal(root, second):
    with pytest.raises(Invalid):
        publish(root, "rules: 3")
    assert publish(root, policy.version_in_force().source) is None
    assert not Proposal.objects.exists()


def test_a_publish_is_shown_to_admins_with_what_it_changes(site, root, second):
    assert publish(root) == publish(root)
    assert "1 change waits" in visit(second, "/matrix")["banners"]
    assert visit(site.person("ada"))["banners"] == ""
    assert "large-refunds" in visit(second, Proposal.objects.get().get_absolute_url())["difference"]


@pytest.mark.parametrize("since", ["demoted and back", "subject changed", "expired", "declined", "withdrawn"])
def test_a_proposal_that_has_lost_its_ground_cannot_be_confirmed(site, root, second, clock, since):
    site.add_user("ada")
    change_person(root, "ada", "groups", group="finance")
    match since:
        case "demoted and back":
            for role in ("reviewer", "admin"):
                admin_changes.submit(None, SetRole(username="root", role=role))
        case "subject changed":
            admin_changes.submit(None, SetRole(username="ada", role="admin"))
        case "expired":
            clock.advance("169h")
        case _:
            answer(second if since == "declined" else root, "decline")
    assert (answer(second).status, user("ada").group_names) == (409, ["reviewers"])


def test_a_role_lost_while_the_request_waited_counts(site, root):
    stale = site.add_user("other", admin=True)
    change_person(root, "other", "role", role="reviewer")
    with pytest.raises(Forbidden):
        admin_changes.submit(stale, SetRole(username="other", role="admin"))


def test_the_command_line_is_the_recorded_way_around(root, second, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO(f"{NEW_PASSWORD}\n"))
    call_command("user", "password", "Root", "--password-stdin")
    assert (user("root").check_password(NEW_PASSWORD), is_signed_in(root)) == (True, False)
    for command, event in [
        ("user deactivate second", "user_deactivated"),
        ("user reactivate second", "user_reactivated"),
        ("user role second Auditor", "role_changed"),
        ("setting second-admin off", "second_admin_off"),
    ]:
        call_command(*command.split())
        assert latest_event() == (event, "")
    assert not needs_second_admin()


def succeeds(call, *args):
    def attempt():
        try:
            call(*args)
        except Refusal:
            return False
        return True

    return attempt


def test_two_confirmations_at_once_make_one_change(racing_site):
    author, *others = (racing_site.add_user(name, admin=True) for name in "abc")
    admin_changes.submit(None, SetSecondAdmin(on=True))
    proposal = admin_changes.submit(author, PublishMatrix(source=MATRIX, base=1))
    assert sorted(together(*(succeeds(admin_changes.confirm, each, proposal.pk) for each in others))) == [False, True]
    assert Event.objects.filter(type="proposal_confirmed").count() == 1


def test_two_admins_who_leave_at_once_leave_one(racing_site):
    both = [racing_site.add_user(name, admin=True) for name in "ab"]
    for _ in range(5):
        together(
            *(succeeds(admin_changes.submit, each, SetActive(username=each.username, active=False)) for each in both)
        )
        assert len(identities.admins()) == 1
        User.objects.update(is_active=True)


def test_a_matrix_is_read_and_tested_before_the_lock_that_cards_wait_for(root, second, monkeypatch):
    read, depths, outside = validation.read, [], len(connection.atomic_blocks)

    def watched(*args, **options):
        depths.append(len(connection.atomic_blocks))
        return read(*args, **options)

    monkeypatch.setattr(validation, "read", watched)
    admin_changes.confirm(user("second"), publish(root).pk)
    assert policy.version_in_force().source == MATRIX
    assert depths == [outside, outside]


def test_every_kind_of_change_has_a_handler():
    assert {PublishMatrix, *admin_changes.HANDLERS} == set(get_args(Change))


def test_the_forms_start_from_the_present_state(root, second):
    person = root.http.get(f"/admin/people/{user('second').pk}").text
    assert 'name="active" value="False"' in person
    assert re.findall(r'name="role" value="(\w+)"[^>]* checked', person) == ["admin"]
    assert 'name="on" value="False"' in root.http.get("/admin/proposals").text
    assert 'type="hidden" name="days" value="90"' in root.http.get("/admin/retention?days=90").text
