"""Who is told of what, by mail that really crosses SMTP."""

from datetime import timedelta
from importlib import import_module

import pytest
from django.apps import apps
from django.utils import timezone

from admission.admin.changes import ChangeGroups, SetActive, SetRole
from approvals.accounts import people
from approvals.models import Delivery, Group, User
from approvals.notify import dispatch, receivers
from approvals.operations import admin_changes
from tests.support.callers import PASSWORD
from tests.support.shop import charges, note, refund

BOTH = ("ada", "lin")


def test_a_notice_says_who_wants_what_and_holds_no_value(shop, team, smtp, heard):
    body = refund(431.25, order=98765, title="Refund 431.25 to Jo Bloggs", intent="Jo Bloggs asked")
    body["action"]["args"]["token"] = "plain-looking-word"
    card_id = shop.waiting(body)
    shop.bot.submit(note())

    assert heard() == dict.fromkeys(BOTH, "New card")
    [message] = smtp.to("ada")
    text = message.get_content()
    assert message["Subject"] == "[Secondkey] New card: bot wants orders.refund in production"
    assert "Risk: Irreversible. Deadline: " in text
    assert " UTC, in 3 h 56 min." in text
    assert not [each for each in ("431.25", "98765", "Bloggs", "plain-looking") if each in text]

    [link] = [word for word in text.split() if "://" in word]
    assert link == f"http://localhost/cards/{card_id}"
    before = shop.event_types(card_id)
    for visitor in (shop.site.anonymous(), shop.ada.http):
        visitor.head(link), visitor.get(link)
    assert shop.event_types(card_id) == before


def test_reminder_escalation_and_expiry_reach_those_who_are_waited_for(shop, team, heard):
    card_id = shop.waiting(refund(900))
    assert heard() == {"fay": "New card", "flo": "New card"}
    shop.approve(card_id, team["fay"])
    assert heard("15m") == {"flo": "Reminder"}
    assert heard("45m") == {"flo": "Escalation", "oli": "Escalation"}
    assert heard("3h") == dict.fromkeys(["fay", "flo", "oli"], "Expiry")


def test_nobody_hears_of_the_expiry_of_a_card_that_asked_nobody(shop, team, heard):
    shop.bot.submit(note())
    shop.bot.submit(refund(60000))
    assert heard("5h") == {}


def test_an_answer_goes_to_who_asked_for_evidence(shop, team, heard):
    shop.ada.decide(card_id := shop.waiting(), "request_evidence", items=["The invoice"])
    assert heard() == {}
    shop.bot.revise(card_id, refund(evidence=[charges(answers=["r1"])]))
    assert heard() == {"ada": "Evidence request answered", "lin": "New card"}


def test_a_rejected_action_that_keeps_coming_back_is_told_once_an_hour(shop, team, heard):
    shop.ada.decide(shop.waiting(), "reject", reason="No")
    shop.bot.withdraw(shop.waiting())
    shop.waiting()
    assert heard() == {"ada": "Rejected action asked again", "lin": "New card"}
    for _ in range(4):
        shop.waiting()
        assert heard() == {}
    heard("1h")
    shop.waiting()
    assert heard() == {"ada": "Rejected action asked again", "lin": "New card"}


def test_a_refresh_is_no_news_and_a_second_card_for_the_action_is(shop, team, heard):
    card_id = shop.waiting(refund(evidence=[charges(version="1")]))
    heard()
    shop.bot.revise(card_id, refund(evidence=[charges(version="1")]))
    assert shop.event_types(card_id)[-2:] == ["refreshed", "routed"]
    assert heard() == {}
    shop.waiting(shop.bot.read(card_id)["card"])
    assert heard() == dict.fromkeys(BOTH, "New card")


def test_an_unknown_effect_and_a_takeover_are_told_until_they_are_settled(shop, team, heard):
    card_id = shop.admitted()
    assert heard("31m") == dict.fromkeys(BOTH, "Effect unknown")
    assert heard("1h") == dict.fromkeys(BOTH, "Effect unknown")
    shop.bot.report(card_id)
    shop.ada.decide(shop.waiting(refund(order=8)), "take_over", reason="Mine")
    assert heard() == {}
    assert heard("1h") == dict.fromkeys(BOTH, "Takeover still open")


def go_away(name):
    people.set_away(User.objects.get(username=name), timezone.now() + timedelta(days=1))


def want_nothing(name):
    person = User.objects.get(username=name)
    receivers.choose_topics(person, person.receivers.get(), [])


@pytest.mark.parametrize(
    "change",
    [
        lambda: go_away("lin"),
        lambda: want_nothing("lin"),
        lambda: admin_changes.submit(None, SetActive(username="lin", active=False)),
        lambda: admin_changes.submit(None, SetRole(username="lin", role="auditor")),
        lambda: admin_changes.submit(None, ChangeGroups(username="lin", leave=("reviewers",))),
    ],
)
def test_who_may_be_told_is_asked_again_when_sending(shop, team, heard, change):
    shop.waiting()
    dispatch.dispatch()
    change()
    shop.waiting(refund(order=8))
    assert heard() == {"ada": "News of 2 cards"}
    assert [each.status for each in Delivery.objects.filter(receiver__name="lin")] == ["dropped"]


def test_a_card_that_was_decided_meanwhile_is_not_told(shop, team, heard):
    card_id = shop.waiting()
    dispatch.dispatch()
    shop.approve(card_id)
    assert heard() == {}
    assert [each.status for each in Delivery.objects.all()] == ["dropped"] * 2


def test_a_burst_becomes_one_digest_with_the_most_urgent_first(shop, team, smtp, heard):
    shop.waiting()
    heard()
    later = [shop.waiting(refund(order=order)) for order in range(10, 15)]
    urgent = shop.waiting(refund(order=20, expires_in="10m"))
    assert heard("5s") == {}
    assert heard("11s") == dict.fromkeys(BOTH, "News of 6 cards")
    text = smtp.to("ada")[0].get_content()
    assert "New card: 6" in text
    assert "3 more are in the inbox." in text
    assert [word[-36:] for word in text.split() if "/cards/" in word] == [urgent, *later[:2]]


@pytest.mark.faults
def test_mail_waits_for_a_server_that_is_down_and_then_comes_as_one(shop, team, smtp, heard):
    smtp.stop()
    shop.waiting()
    for _ in range(9):
        assert heard("5m") == {}
    assert {(each.status, each.attempts) for each in Delivery.objects.all()} == {("waiting", 9)}
    assert "not reached" in Delivery.objects.first().detail
    smtp.start()
    shop.waiting(refund(order=8))
    assert heard("5m") == dict.fromkeys(BOTH, "News of 2 cards")


def test_without_mail_nothing_piles_up(shop, team, deliver):
    shop.waiting()
    deliver()
    assert not Delivery.objects.exists()
    assert "This server sends no mail" in shop.ada.http.get("/accounts/notices").text


def test_without_a_public_address_the_notice_and_the_page_say_so(shop, team, smtp, heard, settings):
    settings.PUBLIC_URL = ""
    shop.waiting()
    heard()
    assert "SECONDKEY_URL is not set" in smtp.to("ada")[0].get_content()
    assert "until SECONDKEY_URL is set" in shop.ada.http.get("/accounts/notices").text


def test_a_new_person_and_a_group_need_only_an_address(shop, heard):
    people.add_user(None, "new", PASSWORD, groups=["reviewers"], email="new@example.com")
    receivers.add(None, Group.objects.get(name="reviewers"), "rev@example.com")
    receivers.add(None, Group.objects.get(name="finance"), "fin@example.com")
    shop.waiting()
    assert heard() == {"new": "New card", "rev": "New card"}


def test_a_notice_uses_the_language_and_zone_of_the_last_sign_in(shop, team, smtp, heard):
    visitor = shop.site.anonymous()
    visitor.cookies.set("secondkey_zone", "Asia%2FTokyo", domain="localhost.local")
    visitor.get("/accounts/login/")
    form = {"login": "lin", "password": PASSWORD, "csrfmiddlewaretoken": visitor.cookies["csrftoken"]}
    assert visitor.post("/accounts/login/", data=form, headers={"Accept-Language": "zh-CN"}).status_code == 302
    shop.waiting()
    heard()
    assert "JST" in smtp.to("lin")[0].get_content()
    assert "Irreversible" not in smtp.to("lin")[0].get_content()
    assert "Irreversible" in smtp.to("ada")[0].get_content()


def test_people_from_before_notices_existed_get_them(shop, heard):
    User.objects.update(email="ada@example.com")
    import_module("approvals.migrations.0010_notices").add_mailboxes(apps, None)
    shop.waiting()
    assert heard() == {"ada": "New card"}
