"""Pages speak the reader's language, in their time zone. What is stored, and what programs read, stays English."""

import pytest
from babel.messages import Catalog
from django.apps import apps
from django.conf import settings
from django.core import serializers
from django.utils import translation

from tests.approvals.web.desk import desk_matrix
from tests.approvals.web.reading import Page, open_card, visit
from tests.support import catalogues
from tests.support.cards import plain_card

CHINESE = {"Accept-Language": "zh-CN,zh;q=0.9,en;q=0.8"}


@pytest.fixture
def mei(site):
    mei = site.person("mei", admin=True)
    mei.http.headers.update(CHINESE)
    return mei


def switch(person, language):
    (form,) = visit(person, "/history").root.with_class("languages")
    assert language in [each.attributes.get("value") for each in form if each.tag == "button"]
    sent, came_from = form.hidden_fields | {"language": language}, {"Referer": "http://localhost/history"}
    return Page(
        person, person.http.post(form.attributes["action"], data=sent, headers=came_from, follow_redirects=True)
    )


def test_each_language_has_a_complete_and_compiled_catalogue():
    offered = {translation.to_locale(code) for code, _name in settings.LANGUAGES} - {"en"}
    assert {path.parents[1].name for path in catalogues.CATALOGUES} == offered
    texts = catalogues.marked()
    for path in catalogues.CATALOGUES:
        catalogue = catalogues.read(path)
        assert list(catalogues.faults(catalogue, texts)) == [], "Run `make messages`."
        assert path.with_suffix(".mo").read_bytes() == catalogues.compiled(catalogue), "Run `make messages`."


@pytest.mark.parametrize("wrong", ["", "由 %(nom)s 决定", "<b>%(name)s</b>"])
def test_a_missing_translation_or_a_changed_placeholder_is_found(wrong):
    catalogue = Catalog()
    catalogue.add("By %(name)s", wrong)
    assert len(list(catalogues.faults(catalogue, [(None, "By %(name)s")]))) == 1


def test_a_page_comes_in_the_browsers_language(site):
    for asked, language, words in [
        ("zh-CN", "zh-hans", "用户名"),
        ("zh", "zh-hans", "用户名"),
        ("fr", "en", "Username"),
        ("*;;", "en", "Username"),
    ]:
        response = site.anonymous().get("/accounts/login/", headers={"Accept-Language": asked})
        assert f'<html lang="{language}"' in response.text
        assert words in response.text
        assert "Accept-Language" in response.headers["Vary"]


def test_the_switch_overrides_the_browser_and_says_who_translated(ada, mei):
    page = switch(ada, "zh-hans")
    assert (page.path, "收件箱" in page, "中文由模型翻译" in page) == ("/history", True, True)
    switch(mei, "en")
    assert ("Inbox" in visit(mei), "收件箱" in visit(ada)) == (True, True)


def test_a_reason_is_translated_and_an_agents_words_are_not(site, mei, robot):
    site.apply_matrix(desk_matrix())
    page = open_card(mei, robot.submit(plain_card("pay", amount=9001) | {"intent": "Sign out"}))
    assert ("规则 huge 阻止了此操作" in page, "Sign out" in page) == (True, True)


@pytest.mark.parametrize(
    ("decision", "typed", "told"),
    [
        ("approve", {"acknowledged": "on"}, "Approved by mei."),
        ("reject", {"reason": "Not now", "rejects": "timing"}, "mei rejected the timing: Not now"),
        ("take_over", {"reason": "Mine"}, "mei took it over: Mine"),
        ("stop", {"reason": "Enough"}, "mei stopped it: Enough"),
    ],
)
def test_a_decision_made_in_chinese_is_told_and_stored_in_english(mei, robot, decision, typed, told):
    robot.http.headers.update(CHINESE)
    card = robot.submit(plain_card())
    assert "收件箱" in open_card(mei, card).decide(decision, **typed)

    assert told in robot.read(card["id"])["message"]
    assert str([mei.read(card["id"]), mei.events(card["id"])]).isascii()
    tables = apps.get_app_config("approvals").get_models()
    stored = serializers.serialize("json", (row for table in tables for row in table.objects.all()))
    assert (card["id"] in stored, stored.isascii(), "\\u" in stored) == (True, True, False)


def test_a_complaint_is_translated_with_its_place_and_its_hint(mei, robot):
    def sent(path, **typed):
        hidden = {
            name: value
            for form in visit(mei, path).root
            if form.tag == "form"
            for name, value in form.hidden_fields.items()
        }
        return Page(mei, mei.http.post(path, data=hidden | typed, follow_redirects=True))

    assert "最接近的已知项" in sent("/stop", agent="robbot")
    assert "不是有效的 JSON" in sent("/matrix/draft/try", card="{oops")
    assert "第 1 行: /rulez: 未知字段" in sent("/matrix/draft/yaml", source="rulez: []")


def test_the_api_refuses_in_english(ada, mei, robot):
    switch(mei, "zh-hans")
    card = robot.submit(plain_card())
    for body in ({}, {"decision": "approve", "digest": "stale"}):
        english, other = (each.http.post(f"/api/v1/cards/{card['id']}/decisions", json=body) for each in (ada, mei))
        assert (other.is_client_error, other.json()["detail"]) == (True, english.json()["detail"])
        assert str(other.json()).isascii()
    assert translation.get_language() == "en"


def test_times_are_in_the_readers_zone(mei, robot):
    for zone, named in [("Asia%2FTokyo", "JST"), ("No/Where", "UTC"), ("../x", "UTC")]:
        mei.http.cookies.set("secondkey_zone", zone, domain="localhost.local")
        page = open_card(mei, robot.submit(plain_card()))
        titles = [each.attributes["title"] for each in page.root if each.tag == "time"]
        assert {("年" in title, title.split()[-1]) for title in titles} == {(True, named)}
