"""Forms that are sent twice, by a browser without JavaScript."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import httpx
import pytest
from django.db import OperationalError, connection
from django.test.utils import CaptureQueriesContext

from admission.admin.changes import SetSecondAdmin
from approvals.core import form_submissions, pauses
from approvals.models import Agent, Event, Link, Pause, Proposal, Submission, Token, User
from approvals.operations import admin_changes
from approvals.web.admin import base
from approvals.web.form_submissions import repeats
from tests.approvals.web.admin.doing import NEW_PASSWORD, change_person, invite, shown
from tests.approvals.web.reading import Page, open_card
from tests.support.callers import PASSWORD
from tests.support.cards import matrix_with, plain_card
from tests.support.in_process import URL, DjangoTransport


class Filled:
    """One form of one page, filled in, with the cookies that its browser had then."""

    def __init__(self, person, path, form_id=None, action=None, **typed):
        self.http = getattr(person, "http", person)
        root = Page(None, self.http.get(path)).root
        self.fields = (root.part(form_id) if form_id else root).hidden_fields | typed
        self.path, self.headers = action or path, {"Referer": URL + path}
        self.cookies = httpx.Cookies(self.http.cookies)

    def send(self, http=None, **headers):
        sent = {"data": self.fields, "headers": self.headers | headers}
        return Page(None, (http or self.http).post(self.path, follow_redirects=True, **sent))

    def send_and_drop_the_answer(self):
        """As a browser does with the first half of a double click."""
        return self.send(httpx.Client(base_url=URL, transport=DjangoTransport(), cookies=self.cookies))


@pytest.fixture
def root(site):
    return site.person("root", admin=True)


def new_agent(root):
    return Filled(root, "/admin/agents", "add", name="bot", environments="default")


def new_token(root):
    return Filled(root, f"/admin/agents/{Agent.objects.get().pk}", "token", overlap="0")


def count(event_type):
    return Event.objects.filter(type=event_type).count()


def test_a_reload_shows_the_same_token_and_cuts_none_short(root, robot):
    form = new_token(root)
    assert shown(form.send()) == shown(form.send())
    assert [token.works for token in Token.objects.order_by("id")] == [False, True]


def test_a_reload_shows_the_same_invitation(root):
    form = Filled(root, "/admin/people", "invite", username="kim", role="reviewer")
    assert shown(form.send()) == shown(form.send())
    assert list(Link.objects.values_list("closed_at", flat=True)) == [None]


def test_a_double_click_makes_one_proposal_and_shows_the_code_of_its_confirmation(site, root):
    second = site.person("second", admin=True)
    admin_changes.submit(None, SetSecondAdmin(on=True))
    form = Filled(root, "/admin/people", "invite", username="kim", role="reviewer")
    assert shown(form.send_and_drop_the_answer()) == shown(form.send())
    confirm = Filled(second, Proposal.objects.get().get_absolute_url(), "answer", do="confirm")
    assert shown(confirm.send_and_drop_the_answer(), "code") == shown(confirm.send(), "code")


@pytest.mark.parametrize("first", [Filled.send, Filled.send_and_drop_the_answer])
def test_a_double_click_on_an_invitation_signs_in(site, root, first):
    link = shown(invite(root)).removeprefix(URL)
    form = Filled(site.anonymous(), link, password=NEW_PASSWORD, password_again=NEW_PASSWORD)
    first(form)
    assert "Nothing waits for you" in form.send()
    assert Event.objects.filter(type="signed_in", actor="kim").count() == 1


def test_a_double_click_on_a_bulk_confirmation_says_what_was_done(ada, robot):
    cards = [robot.submit(plain_card(effect="reversible_write")) for _ in range(2)]
    ticked = [f"{each['id']}:{each['digest']}" for each in cards]
    form = Filled(ada, "/", "selection", "/cards/together", card=ticked, verdict="reject", confirm="1", reason="No")
    form.send_and_drop_the_answer()
    assert "You rejected 2 cards" in form.send()


def test_the_same_form_on_a_page_that_was_loaded_again_is_a_second_use(root, robot):
    assert shown(new_token(root).send()) != shown(new_token(root).send())


def test_other_values_in_the_same_form_are_a_second_use(root):
    form = new_agent(root)
    form.send()
    form.fields["name"] = "other"
    form.send()
    assert Agent.objects.count() == 2


def test_a_form_that_changed_nothing_runs_again_and_leaves_no_record(root, site):
    site.agent("bot")
    form = new_agent(root)
    assert "already an agent" in form.send()
    assert not Submission.objects.exists()
    Agent.objects.update(name="former")
    assert shown(form.send()).startswith("skey_")


def test_a_double_click_with_a_wrong_code_counts_once_and_a_later_try_counts_again(ada, clock):
    form = Filled(ada, "/accounts/confirm", "confirm", password="wrong")
    for wait, failures in [("1s", 1), ("1s", 1), ("10s", 2)]:
        clock.advance(wait)
        assert form.send().status == 400
        assert sum(User.objects.get().failed_attempts.values()) == failures


def test_a_secret_is_stored_encrypted_for_minutes_and_a_later_repeat_still_changes_nothing(root, clock, settings):
    form = new_agent(root)
    secret = shown(form.send())
    [stored] = Submission.objects.values_list()
    assert secret not in str(stored)
    assert form.fields["csrfmiddlewaretoken"] not in str(stored)
    clock.advance("6m")
    assert "already sent" in form.send()
    form_submissions.tidy()
    assert Submission.objects.get().encrypted_answer == ""
    later = form.send()
    assert ("already sent" in later, secret in later, count("agent_added")) == (True, False, 1)
    clock.advance(f"{settings.SESSION_COOKIE_AGE}s")
    form_submissions.tidy()
    assert not Submission.objects.exists()


@pytest.mark.parametrize("change", ["another person", "another browser", "signed out", "deactivated", "demoted"])
def test_only_the_sign_in_that_sent_a_form_sees_its_secret_again(site, root, change):
    other, form = site.person("other", admin=True), new_agent(root)
    secret, http = shown(form.send()), root.http
    match change:
        case "another person":
            http = other.http
        case "another browser":
            http = site.person("root").http
        case "signed out":
            root.http.post("/accounts/logout/")
        case "deactivated":
            change_person(other, "root", "active")
        case "demoted":
            change_person(other, "root", "role", role="auditor")
    again = form.send(http)
    assert ("already sent" in again, secret in again.response.text, count("agent_added")) == (True, False, 1)


def test_a_sign_in_is_handed_out_again_neither_later_nor_to_another_browser(site, root, clock):
    link = shown(invite(root)).removeprefix(URL)
    form = Filled(site.anonymous(), link, password=NEW_PASSWORD, password_again=NEW_PASSWORD)
    form.send_and_drop_the_answer()
    for http in (site.anonymous(), form.http):
        assert "already sent" in form.send(http)
        assert http.get("/").status_code == 302
        clock.advance("20s")


@pytest.mark.parametrize("headers", [{}, {"HX-Request": "true"}])
def test_an_old_resume_lifts_no_new_stop(root, clock, headers):
    pauses.pause(None, "First")
    form = Filled(root, "/", "banners", "/resume")
    form.send(**headers)
    pauses.pause(None, "Second")
    clock.advance("1m")
    again = form.send(**headers)
    assert again.response.headers.get("HX-Redirect", again.path).startswith("/forms/already-sent")
    assert Pause.objects.get().reason == "Second"


def test_the_stop_switch_works_every_time_and_is_never_looked_up(root):
    form = Filled(root, "/stop", everything="1")
    for _ in range(2):
        with CaptureQueriesContext(connection) as queries:
            form.http.post(form.path, data=form.fields)
            assert queries
            assert not [each for each in queries if "submission" in each["sql"]]
        assert pauses.resume(None)


def test_the_same_stop_twice_is_one_event_and_another_reason_replaces_it(root):
    form = Filled(root, "/stop", everything="1", reason="Incident")
    assert ["A stop switch is on" in form.send() for _ in range(2)] == [True, True]
    assert count("paused") == 1
    form.fields["reason"] = "Worse"
    form.send()
    assert (count("paused"), Pause.objects.get().reason) == (2, "Worse")


@pytest.mark.parametrize("limit", ["_LONGEST_WAIT", "_waiting_places"])
def test_a_change_whose_answer_failed_is_not_made_again(root, robot, monkeypatch, limit):
    def fail(*_arguments, **_options):
        raise KeyboardInterrupt

    form = new_token(root)
    monkeypatch.setattr(base, "render", fail)
    with pytest.raises(KeyboardInterrupt):
        form.send()
    if limit == "_LONGEST_WAIT":
        monkeypatch.setattr(repeats, limit, timedelta(seconds=0.1))
    else:
        monkeypatch.setattr(repeats, limit, threading.Semaphore(0))
        monkeypatch.delattr(repeats, "time")
    assert "may have been handled" in form.send()
    assert count("token_issued") == 1


def test_a_secret_is_shown_even_if_its_copy_cannot_be_kept(root, monkeypatch):
    def fail(*_arguments):
        raise OperationalError("disk is full")

    monkeypatch.setattr(form_submissions, "store_answer", fail)
    assert shown(new_agent(root).send()).startswith("skey_")


def test_submissions_at_the_same_moment_make_one_change_and_get_one_answer(racing_site, monkeypatch):
    racing_site.agent()
    form, together, submit = (
        new_token(racing_site.person("root", admin=True)),
        threading.Barrier(3),
        admin_changes.submit,
    )

    def submit_together(*arguments):
        together.wait(60)
        return submit(*arguments)

    def send(_number):
        try:
            return shown(form.send_and_drop_the_answer())
        finally:
            connection.close()

    monkeypatch.setattr(admin_changes, "submit", submit_together)
    with ThreadPoolExecutor(3) as pool:
        assert len(set(pool.map(send, range(3)))) == 1
    assert count("token_issued") == 1


def test_a_decision_that_waited_for_a_confirmation_can_be_sent_again(site, ada, robot):
    site.apply_matrix(matrix_with({"name": "all", "route": "approval", "signed_in_within": "15m"}))
    page = open_card(ada, robot.submit(plain_card()))
    assert page.decide("approve", acknowledged="on").path == "/accounts/confirm"
    ada.http.post("/accounts/confirm", data={"password": PASSWORD})
    assert "You approved" in page.decide("approve", acknowledged="on")
