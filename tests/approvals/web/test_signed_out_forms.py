"""Forms that arrive after their sign-in has ended."""

import pytest
from django.contrib.sessions.models import Session

from approvals.core import pauses
from approvals.models import Pause, Token
from tests.approvals.web.accounts.browsing import signed_in
from tests.support.in_process import URL


@pytest.fixture
def root(site, robot):
    site.add_user("root", admin=True)
    root = signed_in(site, "root")
    Session.objects.all().delete()
    return root


def sign_in_from(page):
    return page.person.sign_in("root", next=page.root.hidden_fields["next"])


@pytest.mark.parametrize("action", ["/resume", "/admin/tokens/{token}/revoke"])
def test_it_says_that_nothing_was_done_and_leads_back_to_the_page_of_the_form(root, action):
    pauses.pause(None, "Incident")
    asked = root.send(action.format(token=Token.objects.get().pk), {"Referer": f"{URL}/history?q=x"})
    assert "Nothing was done" in asked
    back = sign_in_from(asked)
    assert (back.status, back.response.url, "was not done" in back) == (200, f"{URL}/history?q=x", True)
    assert Pause.objects.exists()
    assert Token.objects.get().works


@pytest.mark.parametrize("referrer", ["", "http://example.com/history", f"{URL}//example.com", "http://["])
def test_without_a_page_of_ours_it_leads_to_the_inbox(root, referrer):
    assert sign_in_from(root.send("/resume", {"Referer": referrer})).response.url == f"{URL}/"


def test_the_stop_switch_says_that_nothing_was_stopped_until_something_is(root):
    asked = root.send("/stop", everything="1")
    back = sign_in_from(asked)
    assert ("Nothing was stopped" in asked, "Nothing was stopped" in back, back.path) == (True, True, "/stop")
    assert not Pause.objects.exists()
    stopped = root.send("/stop", {"Referer": str(back.response.url)}, everything="1")
    assert ("A stop switch is on" in stopped, "Nothing was stopped" in stopped) == (True, False)


def test_a_button_that_htmx_sends_leads_to_sign_in_and_a_preview_does_not(root):
    htmx = {"HX-Request": "true"}
    pressed = root.http.post("/start", headers=htmx)
    assert "Nothing was done" in root.http.get(pressed.headers["HX-Redirect"]).text
    preview = root.http.post("/matrix/draft/rule", headers=htmx | {"Secondkey-Background": "true"})
    assert (preview.status_code, "HX-Redirect" in preview.headers) == (401, False)
