"""Throttling, the record of sign-ins, and their end."""

import pytest
from allauth.usersessions.models import UserSession
from django.contrib.sessions.models import Session
from django.core.cache import cache
from django.db import connection
from django.test.utils import CaptureQueriesContext

from approvals.accounts import sign_ins
from approvals.models import Event
from tests.approvals.web.accounts.browsing import Browser, events, signed_in
from tests.approvals.web.reading import Page, visit
from tests.support.authenticators import totp
from tests.support.callers import PASSWORD, http_client


def test_passwords_are_throttled_by_name_whatever_the_host_or_spelling(site, ada, clock):
    browser = Browser(site)
    for port, name in enumerate(["ada", "ADA", " Ada", "\uff41da", "ada"], 1):
        assert "not correct" in browser.sign_in(name, "wrong", headers={"Host": f"localhost:{port}"})
    assert "Too many failed" in browser.sign_in()
    assert "Too many failed" in ada.send("/accounts/confirm", password=PASSWORD)
    clock.advance("5m1s")
    assert browser.sign_in().path == "/"


def test_many_other_counters_evict_none(db):
    cache.set("count", 1)
    cache.set_many({f"other{each}": 1 for each in range(310)})
    assert cache.get("count") == 1


def test_codes_are_throttled_within_minutes_and_within_a_day(site, ada, clock):
    secret, _codes = ada.add_app()
    for _round in range(5):
        clock.advance("6m")
        browser = signed_in(site)
        for _attempt in range(5):
            assert "Incorrect code" in browser.give("wrong")
        assert "Too many failed" in browser.give(totp(secret))
    clock.advance("6m")
    assert "Too many wrong codes" in signed_in(site).give(totp(secret))
    clock.advance("1d")
    assert signed_in(site).give(totp(secret)).path == "/"


def test_a_stranger_can_add_only_so_many_events_and_nothing_that_was_typed(site, ada, clock):
    browser = Browser(site)
    browser.sign_in("typed-name", "typed-password")
    for _attempt in range(13):
        clock.advance("2m")
        browser.sign_in("ada", "typed-password")
    assert [each.data["is_last"] for each in events("sign_in_failed")] == [False] * 9 + [True]
    assert "typed" not in str(list(Event.objects.values()))
    browser.sign_in()
    assert events("signed_in")[-1].data["failures"] == 13
    browser.send("/accounts/password/change/", oldpassword="wrong")
    assert len(events("sign_in_failed")) == 11


def test_sign_ins_have_a_list_of_their_own_in_the_log(site, ada):
    ada.send("/accounts/logout/")
    root = site.person("root", admin=True)
    assert "Signed" not in visit(root, "/admin/activity")["activity"]
    listed = visit(root, "/admin/activity?about=sign-ins")["activity"]
    assert ("Signed in from 127.0.0.1, with: password" in listed, "Signed out" in listed) == (True, True)
    assert "Added" not in listed


def test_a_person_ends_their_own_sign_ins_and_nobody_elses(site, ada):
    site.add_user("lin")
    second, third, lin = signed_in(site), signed_in(site), signed_in(site, "lin")
    ids = list(UserSession.objects.order_by("id").values_list("id", flat=True))
    for which in (ids[1], ids[3], "x"):
        ada.send("/accounts/security/end", which=which)
    assert [each.is_in for each in (ada, second, third, lin)] == [True, False, True, True]
    ada.send("/accounts/security/end", which="others")
    assert [each.is_in for each in (ada, third, lin)] == [True, False, True]
    assert len(events("sign_in_ended")) == 2


def test_reading_pages_writes_nothing(site, ada):
    with CaptureQueriesContext(connection) as queries:
        visit(ada), visit(ada, "/accounts/security"), Browser(site)
    assert [each["sql"] for each in queries if each["sql"].startswith(("INSERT", "UPDATE", "DELETE"))] == []


def test_a_copy_of_the_database_gives_nobody_s_sign_in(site):
    site.add_user("ada")
    cookie, stored = signed_in(site).http.cookies["sessionid"], UserSession.objects.get().session_key
    tried = [cookie, stored, f"{stored}.", f"{stored}.{stored}"]
    answers = [site.anonymous().get("/", headers={"Cookie": f"sessionid={each}"}).status_code for each in tried]
    assert answers == [200, 302, 302, 302]


def test_a_sign_in_ends_on_time_however_it_is_used_and_is_tidied_away(site, settings, clock):
    settings.SESSION_COOKIE_AGE = 3600
    site.add_user("ada")
    ada = signed_in(site)
    key = ada.http.cookies["sessionid"]
    clock.advance("50m")
    assert ada.send("/accounts/confirm", password=PASSWORD).path == "/"
    sign_ins.delete_expired()
    assert ada.is_in
    clock.advance("11m")
    assert site.anonymous().get("/", headers={"Cookie": f"sessionid={key}"}).status_code == 302
    sign_ins.delete_expired()
    with connection.cursor() as cursor:
        cursor.execute("SELECT count(*) FROM approvals_cache")
        assert (cursor.fetchone()[0], Session.objects.count(), UserSession.objects.count()) == (0, 0, 0)


@pytest.mark.faults
def test_two_processes_share_the_counts_by_the_address_that_the_proxy_names(make_server):
    server = make_server("larger").start(workers=0)
    server.add_user("ada")

    def attempt(number, name, address):
        with http_client([server.url, server.second_url][number % 2]) as http:
            form = Page(None, http.get("/accounts/login/")).root.hidden_fields | {"login": name, "password": "wrong"}
            return "Too many" in http.post("/accounts/login/", data=form, headers={"X-Forwarded-For": address}).text

    assert [attempt(each, "ada", f"192.0.2.{each}") for each in range(6)] == [False] * 5 + [True]
    assert [attempt(each, f"name{each}", "192.0.2.99") for each in range(11)] == [False] * 10 + [True]
    assert not attempt(0, "another", "192.0.2.100")
    assert "192.0.2.4" in str(server.query("SELECT data FROM approvals_event WHERE type = 'sign_in_failed'"))
