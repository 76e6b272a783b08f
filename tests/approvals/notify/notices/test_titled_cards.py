"""A tool's title, wherever people read it, and nowhere else."""

import pytest

from approvals.cards import sweep
from approvals.models import Card, Delivery, Event, SearchText, User
from approvals.notify import receivers
from tests.approvals.web.reading import visit
from tests.support.cards import plain_card
from tests.support.titled import MATRIX, TITLE


@pytest.fixture
def ada(site):
    person = site.person("ada", admin=True)
    receivers.set_email(None, User.objects.get(username="ada"), "ada@example.com")
    return person


@pytest.fixture
def robot(site, shop_service):
    shop_service.connect(site)
    site.apply_matrix(MATRIX)
    return site.agent()


def refund(robot):
    return robot.submit(plain_card("orders.refund", order=7, amount=80))["id"]


def headline(person):
    return person.http.get("/history?export=json").json()[0]["headline"]


def test_it_heads_the_card_in_lists_and_notices_and_reaches_no_agent(ada, robot, smtp, deliver):
    card = refund(robot)
    for path in ("/", "/history", "/history?q=ann+example+80.00", f"/cards/{card}"):
        assert "Refund 80.00 EUR to Ann Example" in visit(ada, path)
        assert "orders.refund" in visit(ada, path)
    plain = "Refund «80.00 EUR» to “Ann Example”"
    assert headline(ada) == plain
    assert plain in ada.http.get(f"/cards/{card}").text.partition("</title>")[0]
    assert plain in ada.http.get("/history?export=csv").text
    assert plain in ada.http.get("/live/waiting").json()["body"]
    deliver("3m")
    [mail] = smtp.messages
    assert mail["Subject"].strip() == f"[Secondkey] New card: {plain}"
    assert "robot wants orders.refund in default." in mail.get_content()
    told = [robot.read(card), robot.get("cards"), robot.events(card)]
    assert "Ann" not in repr([told, *Event.objects.values_list("data"), *Delivery.objects.values_list("body")])


def test_an_open_card_follows_its_facts_and_the_matrix_and_a_closed_one_neither(site, ada, robot, shop_service):
    card = refund(robot)
    assert "to Ann Example" in visit(ada, "/")
    ada.decide(card, "approve", acknowledged=True)
    shop_service.orders[7]["customer"]["name"] = "Bo Other"
    robot.preflight(card, expect=409)
    assert "Refund 80.00 EUR to Bo Other" in visit(ada, "/")
    site.apply_matrix(MATRIX.replace("Refund {", "Repay {"))
    assert "Repay 80.00 EUR to Bo Other" in visit(ada, "/")
    robot.withdraw(card)
    site.apply_matrix(MATRIX)
    sweep.sweep()
    assert headline(ada) == "Repay «80.00 EUR» to “Bo Other”"


def test_removing_the_title_ends_the_consent_even_for_a_card_that_keeps_it(site, ada, robot, smtp, deliver):
    card = refund(robot)
    ada.decide(card, "approve", acknowledged=True)
    robot.preflight(card)
    site.apply_matrix(MATRIX.replace(f'title: "{TITLE}"', "title: null"))
    robot.report(card, "unknown")
    deliver("3m")
    assert "Ann" in headline(ada)
    assert [each["Subject"] for each in smtp.messages] == [
        "[Secondkey] Effect unknown: robot asked for orders.refund in default"
    ]


def test_erasure_leaves_none_of_its_values(ada, robot):
    card = refund(robot)
    robot.withdraw(card)
    assert ada.http.post(f"/cards/{card}/erase", data={"reason": "Asked", "understood": "on"}).status_code == 302
    stored = repr([*Card.objects.values_list("gist_text"), *SearchText.objects.values_list("text")])
    assert "example" not in stored.lower()
    assert headline(ada) is None
