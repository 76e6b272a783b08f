"""Clicks reach real servers of both sizes through `slack_sdk` and the stand-in's socket."""

import pytest

from tests.support.cards import plain_card
from tests.support.slack_clicking import ask_for_code, confirm, matrix, message_for, settings_for
from tests.support.slack_stand_in import SlackStandIn

pytestmark = pytest.mark.faults


class Office:
    def __init__(self, server, slack, sockets):
        self.server, self.slack, self.sockets = server, slack, sockets
        self.wait_for_sockets()
        server.apply_matrix(matrix())
        self.robot, self.ada = server.agent(), server.person("ada")
        assert "is linked" in confirm(self.ada, slack.command(ask_for_code(self.ada)).answer["text"])

    def wait_for_sockets(self):
        self.slack.wait_for(lambda: self.slack.socket_count == self.sockets, 60)

    def card(self, tool="chat.note"):
        card = self.robot.submit(plain_card(tool))
        return card["id"], message_for(self.slack, card)

    def form(self, message, button):
        self.slack.views.clear()
        self.slack.click(message, button)
        [view] = self.slack.wait_for(lambda: self.slack.views)
        return view

    def told(self, text):
        return self.slack.wait_for(lambda: [each for each in self.slack.ephemerals if text in str(each["blocks"])], 20)

    def decisions(self, card_id):
        return [each["data"] for each in self.ada.events(card_id) if each["type"] == "decided"]


@pytest.fixture(scope="module", params=["embedded", "larger"])
def office(request, make_shared_server):
    with SlackStandIn() as slack:
        server = make_shared_server(request.param, **settings_for(slack)).start()
        yield Office(server, slack, sockets=2 if request.param == "larger" else 1)
        assert set(server.stop()) == {0}
        assert slack.faults == []
        assert slack.BOT_TOKEN not in server.output


def test_a_click_approves_and_the_agent_is_admitted(office):
    card_id, message = office.card()
    office.slack.click(message, "open")
    office.slack.click(message, "approve", user="U0EVE")
    assert office.told("not linked")[0]["user"] == "U0EVE"
    assert office.decisions(card_id) == []
    office.slack.click(message, "approve")
    office.told(f"You approved card {card_id[:8]}")
    assert [each["via"] for each in office.decisions(card_id)] == ["slack"]
    assert office.robot.preflight(card_id)["allowed"]
    office.server.command("audit", "verify")


def test_an_irreversible_action_is_acknowledged_in_a_form(office):
    card_id, message = office.card("chat.wipe")
    view = office.form(message, "approve")
    assert "cannot be undone" in str(view)
    assert "Acknowledge" in office.slack.submit(view, {}).answer["errors"]["acknowledged"]
    assert office.slack.submit(view, {"acknowledged": ["yes"]}).answer is None
    assert office.robot.wait(card_id)["status"] == "approved"


def test_a_rejection_needs_a_reason_and_the_revision_that_was_shown(office):
    card_id, message = office.card()
    view = office.form(message, "reject")
    assert "required" in office.slack.submit(view, {"reason": " \n"}).answer["errors"]["reason"]
    revised = office.robot.revise(card_id, plain_card("chat.note"))
    assert "revised" in office.slack.submit(view, {"reason": "No"}).answer["errors"]["reason"]
    view = office.form(message_for(office.slack, revised), "reject")
    office.slack.submit(view, {"reason": "Too much", "suggestion": "Half"})
    assert "Too much. Try instead: Half" in str(office.robot.wait(card_id))


def test_deliveries_that_race_decide_once_and_answer_once(office):
    card_id, message = office.card()
    view = office.form(message, "request_evidence")
    first = office.slack.submit(view, {"items": "The invoice\r\n\r\nThe order"}, wait=False)
    for each in [first, *(office.slack.redeliver(first, wait=False) for _ in range(5))]:
        assert each.wait().answer is None
    assert len(office.told(card_id[:8])) == len(office.decisions(card_id)) == 1


def test_a_dropped_socket_is_opened_again(office):
    card_id, message = office.card()
    office.slack.drop_sockets()
    office.wait_for_sockets()
    office.slack.click(message, "approve")
    assert office.robot.wait(card_id)["status"] == "approved"


def test_a_click_that_meets_a_rate_limit_is_acknowledged_in_time_and_decided_later(office):
    card_id, message = office.card()
    office.slack.limit("users.info", 4)
    office.slack.click(message, "approve")
    assert office.decisions(card_id) == []
    office.told(f"You approved card {card_id[:8]}")


def test_a_posted_card_is_approved_from_its_message_which_then_says_so(office):
    slack, server = office.slack, office.server
    server.add_user("root", admin=True)
    [(group,)] = server.query("SELECT id FROM approvals_group WHERE name = 'reviewers'")
    choice = {"do": "choose", "group": group, "channel": slack.CHANNEL, "understood": "on"}
    assert server.person("root").http.post("/admin/slack", data=choice).status_code == 302
    card_id = office.robot.submit(plain_card("chat.long", text="退款" * 1000))["id"]
    [message] = slack.wait_for(lambda: [each for each in slack.messages if card_id in str(each)], 30)
    slack.click(message, "approve")
    assert office.robot.wait(card_id)["status"] == "approved"
    slack.wait_for(lambda: "'approve'" not in str(message["blocks"]), 30)


def test_a_refused_token_is_logged_and_the_server_works(make_server):
    with SlackStandIn() as slack:
        server = make_server(**settings_for(slack) | {"SECONDKEY_SLACK_APP_TOKEN": "xapp-revoked"}).start()
        slack.wait_for(lambda: "Slack answered invalid_auth" in server.output, 30)
        assert server.agent().submit(plain_card())["id"]
        assert server.stop() == [0]
