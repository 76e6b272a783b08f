import time

import pytest
from allauth.mfa.models import Authenticator

from admission.admin.changes import ChangeGroups, RenameGroup, RetireGroup, SetActive, SetRole
from admission.base.errors import Conflict
from approvals.accounts import people
from approvals.core.identities import admins
from approvals.models import User
from approvals.operations import admin_changes
from tests.approvals.web.accounts.browsing import Browser, events, leave, signed_in, through, way_back
from tests.approvals.web.admin.doing import user
from tests.approvals.web.reading import visit
from tests.support.callers import PASSWORD
from tests.support.cards import matrix_with, plain_card

pytestmark = pytest.mark.faults


def test_groups_follow_the_claim_and_only_those_that_are_mapped(site, provider):
    card = site.agent().submit(plain_card())
    provider.knows("kim", ["eng", "admin", "other"], preferred_username="Kim")
    kim = Browser(site)
    assert through(kim, "kim", next="/history").path == "/history"
    assert (user("kim").role, user("kim").group_names) == ("reviewer", ["reviewers"])
    assert kim.read(card["id"])["id"] == card["id"]
    admin_changes.submit(None, ChangeGroups(username="kim", join=("finance",)))
    provider.knows("kim", "sre", preferred_username="renamed")
    through(Browser(site), "kim")
    assert user("kim").group_names == ["finance", "on-call"]
    change = events("groups_changed")[-1]
    assert (change.actor_kind, change.actor, change.data["left"]) == ("system", "single sign-on", ["reviewers"])


def test_a_mapped_group_can_be_renamed_and_cannot_be_retired(site, provider):
    provider.knows("kim", ["eng", "sre"])
    through(Browser(site), "kim")
    admin_changes.submit(None, RenameGroup(group="on-call", name="night"))
    through(Browser(site), "kim")
    assert (user("kim").group_names, events("groups_changed")) == (["night", "reviewers"], [])
    provider.knows("kim", ["eng"])
    through(Browser(site), "kim")
    assert user("kim").group_names == ["reviewers"]
    site.apply_matrix("rules: []")
    with pytest.raises(Conflict, match="Single sign-on"):
        admin_changes.submit(None, RetireGroup(group="night"))


def test_someone_who_maps_to_nothing_gets_no_account_or_loses_what_they_had(site, provider):
    provider.knows("kim", ["Eng", {"name": "eng"}, ["eng"]])
    assert "no group that has access" in through(Browser(site), "kim")
    assert not User.objects.exists()
    provider.knows("kim", ["eng"])
    through(kim := Browser(site), "kim")
    robot = site.agent()
    card = robot.submit(plain_card())
    kim.decide(card["id"], "approve", acknowledged=True)
    provider.knows("kim", [])
    assert through(Browser(site), "kim").status == 403
    assert (kim.is_in, user("kim").group_names) == (False, [])
    assert robot.read(card["id"])["status"] == "requires_approval"


def test_a_matching_name_or_email_takes_over_nothing(site, provider):
    people.add_user(None, "ada", PASSWORD, admin=True, email="ada@example.com")
    provider.knows("stranger", ["eng"], preferred_username="ADA")
    assert "already an account" in through(Browser(site), "stranger")
    provider.knows("stranger", ["eng"], email="ada@example.com", email_verified=True)
    through(Browser(site), "stranger")
    assert [each.actor for each in events("signed_in")] == ["stranger"]


def test_a_deactivated_person_stays_out(site, provider):
    provider.knows("kim", ["eng"])
    through(Browser(site), "kim")
    admin_changes.submit(None, SetActive(username="kim", active=False))
    assert "switched off" in through(kim := Browser(site), "kim")
    assert (kim.is_in, len(events("sign_in_failed"))) == (False, 1)


def test_roles_follow_the_claim_only_where_the_operator_maps_them(site, provider, configure):
    provider.knows("kim", ["eng"])
    through(Browser(site), "kim")
    admin_changes.submit(None, SetRole(username="kim", role="admin"))
    through(Browser(site), "kim")
    assert admins() == {"kim"}
    configure(ADMINS="root", AUDITORS="audit", GROUPS_CLAIM="realm.roles")
    provider.knows("kim", [], realm={"roles": ["audit"]})
    assert "you are the last one" in through(Browser(site), "kim")
    assert user("kim").group_names == []
    provider.knows("lin", [], realm={"roles": ["root"]})
    through(Browser(site), "lin"), through(Browser(site), "kim")
    assert (admins(), user("kim").role) == ({"lin"}, "auditor")


def test_linking_makes_the_provider_the_only_way_in_until_a_password_is_set(site, provider, ada, clock):
    ada.add_app()
    provider.knows("a-1", ["sre", "eng"], preferred_username="ada")
    provider.knows("kim", ["eng"])
    through(Browser(site), "kim")
    assert "already has an account" in through(ada, "kim", purpose="link")
    assert "Linked" in through(ada, "a-1", purpose="link")
    assert (user("ada").group_names, Authenticator.objects.count()) == (["on-call", "reviewers"], 0)
    assert (ada.is_in, signed_in(site).is_in) == (True, False)
    assert visit(ada, "/accounts/password/change/").path == "/accounts/security"
    assert through(Browser(site), "a-1").path == "/"
    people.set_password("ada", PASSWORD)
    assert through(Browser(site), "a-1").status == 403
    ada = signed_in(site)
    clock.advance("11m")
    assert ada.send("/accounts/oidc/start", purpose="link").path == "/accounts/confirm"


def test_only_a_fresh_auth_time_of_the_same_person_counts_as_recent(site, provider):
    site.apply_matrix(matrix_with({"name": "all", "route": "approval", "signed_in_within": "15m"}))
    card_id, kim = site.agent().submit(plain_card())["id"], Browser(site)
    provider.knows("lin", ["eng"], auth_time=int(time.time()))
    for claims in ({"auth_time": None}, {"auth_time": int(time.time()) - 3600}):
        provider.knows("kim", ["eng"], **claims)
        through(kim, "kim")
        assert "did not say that it has just checked" in through(kim, "kim", purpose="confirm")
        assert "as someone else" in through(kim, "lin", purpose="confirm")
        kim.decide(card_id, "approve", expect=403)
    assert leave(kim, purpose="confirm").params["max_age"] == "0"
    provider.knows("kim", ["eng"], auth_time=int(time.time()))
    assert through(kim, "kim", purpose="confirm", next=f"/cards/{card_id}").path == f"/cards/{card_id}"
    assert kim.decide(card_id, "approve")["status"] == "approved"


def test_an_answer_counts_once_in_its_own_browser_and_for_its_own_request(site, provider, caplog):
    provider.knows("kim", ["eng"])
    kim = Browser(site)
    back = way_back(leave(kim), "kim")
    assert "another browser" in visit(Browser(site), back)
    assert visit(kim, back).path == "/"
    assert "has expired" in visit(kim, back)
    for name in ("nonce", "code_challenge"):
        other = Browser(site)
        assert visit(other, way_back(leave(other).copy_set_param(name, "x" * 43), "kim")).status == 502
        assert not other.is_in
    assert ("another request" in caplog.text, "invalid_grant" in caplog.text) == (True, True)


def test_a_provider_that_does_not_answer_as_it_should_gets_a_message(site, provider, configure):
    configure(ISSUER=f"{provider.url}/nowhere")
    page = Browser(site).send("/accounts/oidc/start")
    assert (page.status, "cannot be used just now" in page) == (502, True)
