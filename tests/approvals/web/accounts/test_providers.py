"""Where identity providers differ. The mock plays each as its documentation describes it."""

import json
import re
import time
from urllib.parse import unquote_plus

import pytest

from admission.admin.changes import Invite
from approvals.accounts import people
from approvals.config import oidc
from approvals.core import changes
from approvals.models import User
from tests.approvals.web.accounts.browsing import Browser, events, leave, through
from tests.approvals.web.admin.doing import user
from tests.support.cards import matrix_with, plain_card

pytestmark = pytest.mark.faults

ZITADEL_ROLES = "urn:zitadel:iam:org:project:roles"
BASIC, POST = "client_secret_basic", "client_secret_post"
SECRET = "a+b/c%41:d~"


@pytest.mark.parametrize(
    ("claims", "cause"),
    [
        ({"_claim_names": {"groups": "src1"}, "_claim_sources": {"src1": {"endpoint": "x"}}}, "too many groups"),
        ({"hasgroups": True}, "too many groups"),
        ({"groups": True}, "cannot be read"),
    ],
)
def test_groups_that_the_provider_left_out_or_garbled_change_nothing(site, provider, caplog, claims, cause):
    provider.knows("kim", ["eng"])
    through(kim := Browser(site), "kim")
    for subject in ("kim", "newcomer"):
        provider.knows(subject, **{"groups": None} | claims)
        page = through(other := Browser(site), subject)
        assert (page.status, cause in page, other.is_in) == (403, True, False)
    assert (user("kim").group_names, kim.is_in, User.objects.count()) == (["reviewers"], True, 1)
    assert "SECONDKEY_OIDC_GROUPS_CLAIM" in caplog.text
    assert len(events("sign_in_failed")) == 1


def test_app_roles_work_for_someone_with_too_many_groups(site, provider, configure):
    configure(GROUPS_CLAIM="roles")
    provider.knows("kim", None, roles=["eng"], _claim_names={"groups": "src1"}, hasgroups=True)
    assert through(Browser(site), "kim").path == "/"


def test_a_missing_claim_means_no_groups_and_the_log_lists_the_claims_that_came(site, provider, caplog):
    provider.knows("kim", None, roles=["eng"])
    assert "no group that has access" in through(Browser(site), "kim")
    assert re.search(r"no claim 'groups'.*'roles'", caplog.text)


@pytest.mark.parametrize(
    ("roles", "groups"),
    [
        ({"sre": {"2231": "acme.example"}, "other": {"2231": "acme.example"}}, ["on-call"]),
        ([{"sre": {"2231": "acme.example"}}, {"eng": {}}], ["on-call", "reviewers"]),
        ({"sre": True, "eng": False}, ["on-call"]),
        ([42], ["finance"]),
    ],
)
def test_roles_may_be_the_keys_of_a_map_or_numbers(site, provider, configure, roles, groups):
    configure(GROUPS_CLAIM=ZITADEL_ROLES, GROUPS="eng=reviewers, sre=on-call, 42=finance")
    provider.knows("kim", None, **{ZITADEL_ROLES: roles})
    assert through(Browser(site), "kim").path == "/"
    assert user("kim").group_names == groups


def test_an_email_address_gives_groups_unless_it_is_marked_unverified(site, provider, configure):
    configure(GROUPS_CLAIM="email", GROUPS="kim@example.com=reviewers", SCOPES="profile email")
    for verified, status in ((False, 403), ("false", 403), (True, 200)):
        provider.knows("kim", None, email="kim@example.com", email_verified=verified)
        assert through(Browser(site), "kim").status == status


def standard_basic(request):
    given = request.authorization
    return given and unquote_plus(given.password) == SECRET and "client_secret" not in request.form


def unencoded_basic(request):
    return request.authorization and request.authorization.password == SECRET


def in_the_body(request):
    return not request.authorization and request.form.get("client_secret") == SECRET


@pytest.mark.parametrize(
    ("advertised", "accepts"),
    [
        (None, standard_basic),
        ([BASIC], standard_basic),
        ([BASIC, POST], standard_basic),
        ([BASIC], unencoded_basic),
        (None, in_the_body),
        ([BASIC, POST], in_the_body),
    ],
)
def test_the_client_authenticates_as_the_provider_wants(site, provider, configure, advertised, accepts):
    configure(secret=SECRET)
    provider.metadata, provider.accepts_client = {"token_endpoint_auth_methods_supported": advertised}, accepts
    provider.knows("kim", ["eng"])
    assert through(Browser(site), "kim").path == "/"
    provider.token_requests = 0
    assert through(Browser(site), "kim").path == "/"
    assert provider.token_requests == 1


def test_a_wrong_client_secret_is_named_in_the_log_and_not_quoted(site, provider, configure, caplog):
    configure(secret="not-the-secret")
    provider.accepts_client = standard_basic
    provider.knows("kim", ["eng"])
    assert through(Browser(site), "kim").status == 502
    assert ("SECONDKEY_OIDC_CLIENT_SECRET" in caplog.text, "not-the-secret" in caplog.text) == (True, False)


def username_given(site, provider, subject, **claims):
    provider.knows(subject, ["eng"], **{"preferred_username": None} | claims)
    page = through(Browser(site), subject)
    assert page.path == "/", page.root.text
    return events("signed_in")[-1].actor


@pytest.mark.parametrize(
    ("claims", "pattern"),
    [
        ({"preferred_username": "Pat.O'Brien@example.com"}, r"pat\.obrien-[0-9a-f]{4}"),
        ({"preferred_username": "<b>a b\u202e"}, r"ba\.b-[0-9a-f]{4}"),
        ({"preferred_username": "x" * 300}, r"x{60}-[0-9a-f]{4}"),
        ({"email": "Kim@example.com", "email_verified": True}, r"kim@example\.com"),
        ({"email": "kim@example.com", "email_verified": False}, r"kim-[0-9a-f]{4}"),
        ({"name": " José  Núñez "}, r"josé\.núñez-[0-9a-f]{4}"),
        ({"preferred_username": "!?", "name": "林小明"}, r"林小明-[0-9a-f]{4}"),
        ({"preferred_username": 7, "email": None}, r"user-[0-9a-f]{4}"),
    ],
)
def test_a_username_is_derived_where_the_provider_gives_none_that_fits(site, provider, configure, claims, pattern):
    configure(SCOPES="profile email")
    name = username_given(site, provider, "s-1", **claims)
    assert re.fullmatch(pattern, name)
    assert username_given(site, provider, "s-1", name="Renamed") == name


def test_a_derived_username_takes_nobodys_account_or_name(site, provider):
    first = username_given(site, provider, "s-1", preferred_username="o'brien")
    assert username_given(site, provider, "s-2", preferred_username="obrien") == "obrien"
    second = username_given(site, provider, "s-3", preferred_username="o'brien")
    assert first != second

    people.set_password(first, "a password of their own")
    assert f"an invitation for {first}" in through(Browser(site), "s-1")
    assert User.objects.count() == 3


def test_someone_who_seems_to_have_a_password_account_is_asked_to_link_it(site, provider):
    site.add_user("pat.obrien")
    with changes.changing():
        people.invite(None, Invite(username="kim.lee", role="reviewer", groups=(), secret_hash="0" * 64))
    for name in ("Pat O'Brien", "Kim Lee"):
        provider.knows("s-1", ["eng"], preferred_username=None, name=name)
        assert "already an account or an invitation" in through(Browser(site), "s-1")
    assert User.objects.count() == 1


def test_google_is_asked_for_auth_time_and_the_page_says_how_to_get_a_fresh_one(site, provider, monkeypatch):
    monkeypatch.setattr(oidc, "GOOGLE", provider.url)
    site.apply_matrix(matrix_with({"name": "all", "route": "approval", "signed_in_within": "15m"}))
    card_id, kim = site.agent().submit(plain_card())["id"], Browser(site)
    assert json.loads(leave(kim).params["claims"]) == {"id_token": {"auth_time": {"essential": True}}}
    provider.knows("kim", ["eng"], auth_time=None)
    through(kim, "kim")
    assert leave(kim, purpose="confirm").params["prompt"] == "select_account"
    assert "Session age claims" in through(kim, "kim", purpose="confirm")
    provider.knows("kim", ["eng"], auth_time=int(time.time()) - 3600)
    page = through(kim, "kim", purpose="confirm", next=f"/cards/{card_id}")
    assert "Sign out of Google" in page
    assert page.root.part("again").attributes["href"] == f"/accounts/confirm?next=%2Fcards%2F{card_id}"
    kim.decide(card_id, "approve", expect=403)
    provider.knows("kim", ["eng"], auth_time=int(time.time()))
    through(kim, "kim", purpose="confirm")
    assert kim.decide(card_id, "approve")["status"] == "approved"
