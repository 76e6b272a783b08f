from decimal import Decimal

import pytest
from django.http import QueryDict

from admission.base import jsontext
from approvals.web.cards.argument_form import ArgumentForm
from tests.approvals.web.desk import desk_matrix
from tests.approvals.web.reading import Page, open_card, visit
from tests.support.cards import plain_card


def edited(original, typed):
    data = QueryDict(mutable=True)
    data["argument-0"] = typed
    form = ArgumentForm({"x": original}, ["x"], data)
    return form.edited()["x"] if form.is_valid() else form.errors["argument-0"][0]


@pytest.mark.parametrize(
    ("original", "typed", "result"),
    [
        (1, " 9007199254740993 ", 9007199254740993),
        (Decimal("1.10"), "0.10000000000000000001", Decimal("0.10000000000000000001")),
        ("7", " 8 ", " 8 "),
        ("gone", "", ""),
        (True, "false", False),
        (None, '"set"', "set"),
        ([1], '[1,\r\n"2"]', [1, "2"]),
        ("\na\rb\r\nc\n", "\r\na\r\nb\r\nc\r\n", "\na\rb\r\nc\n"),
        ("a\nb\n", "a\r\nB\r\n", "a\nB\n"),
        ("a\r\nb", "a\r\nb\r\nc", "a\r\nb\r\nc"),
        ("a\nb\r\nc\n", "new\r\na\r\nb\r\nc\r\n", "new\na\nb\r\nc\n"),
        (1, "1,5", "This must stay a number."),
        (1, "true", "This must stay a number."),
        (1, "NaN", "This must stay a number."),
        ([1], "{}", "This must stay a list, in JSON."),
    ],
)
def test_a_value_keeps_its_type_its_digits_and_its_line_ends(original, typed, result):
    assert jsontext.dumps(edited(original, typed)) == jsontext.dumps(result)


@pytest.fixture
def card(site, robot):
    site.apply_matrix(desk_matrix())
    return robot.submit(plain_card("pay", amount=100, order=9007199254740993) | {"editable": True})


def send(page, step, **typed):
    form = page.root.part("card")
    sent = form.hidden_fields | {"step": step} | {name.replace("_", "-"): text for name, text in typed.items()}
    return Page(page.person, page.person.http.post(form.attributes["action"], data=sent, follow_redirects=True))


def begin(person, card):
    return visit(person, open_card(person, card).root.part("edit").attributes["href"])


def test_an_edit_is_recorded_only_once_its_diff_is_confirmed(ada, robot, card):
    page = begin(ada, card)
    assert (page.root.part("argument-0"), "nonce" in page["fixed"]) == (None, True)
    page = send(page, "preview", argument_1="80", argument_2="9007199254740993")
    assert ("80" in page["edit-diff"], "order" in page["edit-diff"]) == (True, False)
    assert "9007199254740993" in page["edited-action"]
    assert "Your approval counts" in page["route"]
    assert send(page, "back").root.part("argument-1").attributes["value"] == "80"
    assert robot.read(card["id"])["seq"] == card["seq"]
    assert "edited by ada" in send(page, "confirm")["changes"]
    state = robot.read(card["id"])
    assert state["status"] == "approved"
    assert state["card"]["action"]["args"] == card["card"]["action"]["args"] | {"amount": 80}


def test_the_route_of_an_edit_is_shown_first(ada, card):
    page = begin(ada, card)
    assert "Rule large needs 1" in (large := send(page, "preview", argument_1="600")["route"])
    assert "does not count" in large
    huge = send(page, "preview", argument_1="9001")
    assert ("The matrix blocks this edit" in huge, huge.root.part("confirm")) == (True, None)
    assert "Nothing is changed" in send(page, "preview", argument_1="100")


def test_an_edit_of_an_old_revision_is_refused_and_kept(ada, robot, card):
    page = send(begin(ada, card), "preview", argument_1="77")
    robot.revise(card["id"], plain_card("pay", amount=5) | {"editable": True})
    page = send(page, "confirm")
    assert (page.status, "What you had typed 77" in page) == (409, True)
    assert robot.read(card["id"])["decisions"] == []


def test_edit_is_offered_only_where_the_agent_allows_it(ada, robot, card):
    fixed = robot.submit(plain_card("pay", amount=1))
    assert open_card(ada, fixed).root.part("edit") is None
    assert "No argument of this card may be edited" in visit(ada, f"/cards/{fixed['id']}/edit")
