"""The settings, linking an account, and whose clicks count. `tests/system/processes` has the socket."""

from uuid import UUID, uuid4

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.utils.html import strip_tags

from admission.admin.changes import ChangeGroups, ResetPassword, SetActive, SetRole
from admission.base.errors import Forbidden
from admission.card.lifecycle import Verdict
from admission.state.decision_input import Decision
from approvals.cards import services
from approvals.config.slack import parse
from approvals.models import Event, User
from approvals.operations import admin_changes
from approvals.slack import accounts, clicks, commands, forms
from approvals.slack.interactions import Interaction
from approvals.slack.workspace import Workspace
from approvals.teamwork import ready_reasons
from tests.support.cards import plain_card
from tests.support.slack_clicking import ask_for_code, confirm, matrix, path_in
from tests.support.slack_limits import check_view
from tests.support.slack_stand_in import SlackStandIn

TEAM = SlackStandIn.TEAM


@pytest.fixture
def slack(settings, site):
    with SlackStandIn() as slack:
        settings.PUBLIC_URL = "http://localhost"
        settings.SLACK = parse(slack.BOT_TOKEN, slack.APP_TOKEN, slack.url, settings.PUBLIC_URL)
        yield slack
    assert slack.faults == []


@pytest.fixture
def ada(site, slack):
    site.apply_matrix(matrix())
    ada = site.person("ada")
    assert "is linked" in confirm(ada, send(ask_for_code(ada)))
    return ada


def send(text, user="U0ADA", team=TEAM):
    return commands.answer({"text": text, "user_id": user, "team_id": team}, Workspace())


def click(*what, **how):
    return clicks.handle(interaction(*what, **how), Workspace())


def interaction(card, verdict="approve", user="U0ADA", team=TEAM, key=None, **form):
    place = (key or uuid4().hex, team, user, SlackStandIn.CHANNEL, "trigger")
    return Interaction(*place, Verdict(verdict), UUID(card["id"]), card["digest"], **form)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (("xoxb-1", "", "", "https://s"), "APP_TOKEN"),
        (("xapp-1", "xoxb-1", "", "https://s"), "BOT_TOKEN"),
        (("xoxb-1\nx", "xapp-1", "", "https://s"), "BOT_TOKEN"),
        (("xoxb-1", "xapp-1", "ftp://localhost/", "https://s"), "API_URL"),
        (("xoxb-1", "xapp-1", "", ""), "SECONDKEY_URL"),
    ],
)
def test_a_wrong_setting_is_named_and_no_token_is_shown(given, cause):
    with pytest.raises(ImproperlyConfigured, match=cause) as error:
        parse(*given)
    assert (
        "-1"
        not in str(error.value) + repr(parse("xoxb-1", "xapp-1", "http://127.0.0.1/", "https://s")).partition("api")[0]
    )


def test_without_slack_there_is_no_page(site):
    http = site.person().http
    assert http.get("/accounts/slack").status_code == 404
    assert "Slack" not in http.get("/accounts/security").text


def test_linking_needs_a_recent_sign_in_and_forgives_typing(site, slack):
    ada = site.person("ada")
    assert ada.http.post("/accounts/slack", data={"do": "begin"}).headers["Location"].startswith("/accounts/confirm")
    slack.users["U0ADA"]["real_name"] = "<b>Ada</b>"
    code = ask_for_code(ada).removeprefix("link ")
    answer = send(f"  LINK  `{code.lower().replace('-', ' ')}`\n")
    assert "`ada`" in answer
    assert "&lt;b&gt;Ada" in ada.http.get(path_in(answer)).text
    assert accounts.person_of(TEAM, "U0ADA") is None
    assert "is linked" in confirm(ada, answer)
    assert accounts.person_of(TEAM, "U0ADA").username == "ada"
    assert "used, expired" in confirm(ada, answer)
    assert "wrong, used or expired" in send(f"link {code}")
    log = strip_tags(site.person("root", admin=True).http.get("/admin/activity").text)
    assert f"Linked the Slack account {TEAM}/U0ADA" in log


def test_a_code_or_a_link_from_someone_else_joins_nothing(site, slack):
    ada, eve = site.person("ada"), site.person("eve")
    ask_for_code(ada)
    # Ada types Eve's code, and opens the link. Eve has only the code.
    answer = send(code := ask_for_code(eve))
    assert "`eve`" in answer
    assert "someone else" in confirm(ada, answer)
    assert "someone else" in confirm(eve, "/accounts/slack?token=guess")
    assert "wrong, used or expired" in send(code, user="U0EVE")
    # Ada opens the link that Eve got.
    assert "someone else" in confirm(ada, send(ask_for_code(eve), user="U0EVE"))
    assert [accounts.person_of(TEAM, each) for each in ("U0ADA", "U0EVE")] == [None, None]


def test_a_code_expires_and_a_taken_or_foreign_account_is_refused(site, slack, ada, clock):
    code = ask_for_code(site.person("eve"))
    slack.users["U0GUEST"]["is_restricted"] = True
    assert "linked to someone else" in send(code)
    assert "full members" in send(code, user="U0GUEST")
    assert "another workspace" in send(code, user="U0FAR", team="T0OTHER")
    clock.advance("11m")
    assert "wrong, used or expired" in send(code, user="U0EVE")


@pytest.mark.parametrize(
    ("changes", "why"),
    [
        ([ChangeGroups(username="ada", leave=["reviewers"])], "reviewers"),
        ([SetRole(username="ada", role="auditor")], "Your role"),
        ([ResetPassword(username="ada", secret_hash="0")], "not linked"),
        ([SetActive(username="ada", active=False), SetActive(username="ada", active=True)], "not linked"),
    ],
)
def test_a_click_is_judged_by_the_persons_present_rights(site, ada, changes, why):
    site.add_user("lin")
    card = site.agent().submit(plain_card("chat.note"))
    for change in changes:
        admin_changes.submit(None, change)
    assert why in click(card).text
    assert not Event.objects.filter(type="decided").exists()


def test_what_a_click_may_not_do_is_refused_with_the_cause(site, slack, ada, settings):
    robot = site.agent()
    card = robot.submit(plain_card("chat.note"))
    assert "not linked" in click(card, user="U0EVE").text
    assert "another workspace" in click(card, team="T0OTHER").text
    assert "no longer exists" in click(card | {"id": str(uuid4())}).text
    assert "in chat" in click(robot.submit(plain_card("chat.mixed")), "reject").text
    assert "recent sign-in" in click(robot.submit(plain_card("chat.fresh"))).text
    assert "secret" in click(robot.submit(plain_card("chat.note", password="hunter2hunter2"))).text
    revised = robot.revise(card["id"], plain_card("chat.note"))
    assert "revised" in click(card).text
    slack.users["U0ADA"]["is_restricted"] = True
    assert "full members" in click(revised, key="once").text
    slack.users.clear()
    assert click(revised, key="once") == clicks.Reply()
    settings.REQUIRE_SECOND_FACTOR = True
    assert "second factor" in click(revised).text
    settings.REQUIRE_SECOND_FACTOR = False
    site.apply_matrix(matrix(chat=False))
    assert "in chat" in click(revised).text
    ada.http.post("/accounts/slack", data={"do": "unlink"})
    assert "not linked" in click(revised).text
    assert not Event.objects.filter(type="decided").exists()


def test_the_engine_itself_refuses_slack_where_no_rule_allows_it(site, ada):
    card = site.agent().submit(plain_card("page.note"))
    decision = Decision.parse({"decision": "approve", "digest": card["digest"]})
    with pytest.raises(Forbidden, match="in chat"):
        services.decide(UUID(card["id"]), User.objects.get(username="ada"), decision, via="slack")


def test_an_approval_is_recorded_as_from_slack_and_counts_once(site, ada):
    site.add_user("lin")
    card = site.agent().submit(plain_card("chat.pair"))
    assert "still waits" in click(card).text
    assert "already approved" in click(card).text
    assert Event.objects.get(type="decided").data["via"] == "slack"
    assert ", in Slack" in ada.http.get(f"/cards/{card['id']}").text


def test_a_refused_form_can_be_sent_again_and_then_acts_once(site, ada):
    card = site.agent().submit(plain_card("chat.wipe"))
    assert "Acknowledge" in click(card, key="first", form_key="form", values={}).text
    assert click(card, key="first", form_key="form", values={}).is_refusal
    assert "You approved" in click(card, form_key="form", values={"acknowledged": "yes"}).text
    assert click(card, form_key="form", values={"acknowledged": "yes"}) == clicks.Reply()
    assert Event.objects.filter(type="decided").count() == 1


def test_a_ready_reason_is_sent_with_what_was_typed(site, slack, ada):
    ready_reasons.replace(None, f"Not this customer\n{'Too long for a menu. ' * 5}")
    card = (robot := site.agent()).submit(plain_card("chat.note"))
    _card, may = services.refresh(UUID(card["id"]), User.objects.get(username="ada"))
    view = forms.view(interaction(card, "reject"), may.case)
    check_view(view)
    assert [each["value"] for each in view["blocks"][2]["element"]["options"]] == ["Not this customer"]
    click(card, "reject", form_key="form", values={"ready": "Not this customer", "reason": "Ask Lin"})
    assert robot.read(card["id"])["decisions"][0]["reason"] == "Not this customer\nAsk Lin"
