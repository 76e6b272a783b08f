"""Several workers post a flood of cards to the stand-in, and a click on a real message decides its card."""

import pytest
import yaml

from tests.support.slack_channel import buttons, matrix, words
from tests.support.slack_clicking import ask_for_code, confirm, settings_for
from tests.support.slack_stand_in import SlackStandIn

pytestmark = pytest.mark.faults


def test_two_hundred_mails_make_six_messages_and_the_refund_is_decided_from_its_own(make_server):
    with SlackStandIn() as slack:
        server = make_server("larger", **settings_for(slack)).start()
        server.add_user("max", ["finance"], admin=True)
        robot, ada = server.agent(), server.person("ada")
        server.apply_matrix(yaml.safe_dump(matrix()))
        [(group,)] = server.query("SELECT id FROM approvals_group WHERE name = 'reviewers'")
        choice = {"do": "choose", "group": group, "channel": slack.CHANNEL, "understood": "on"}
        assert server.person("max").http.post("/admin/slack", data=choice).status_code == 302
        assert "is linked" in confirm(ada, slack.command(ask_for_code(ada)).answer["text"])

        for number in range(200):
            robot.submit({"action": {"tool": "mail.send", "args": {"n": number}}})
        refund = robot.submit({"action": {"tool": "refund", "args": {"amount": 880}}})

        def showing(text):
            return slack.wait_for(lambda: [each for each in slack.messages if text in words(each)], 120)[0]

        slack.click(message := showing("880.00 EUR"), "approve")
        [form] = slack.wait_for(lambda: slack.views)
        slack.submit(form, {"acknowledged": ["yes"]})
        assert showing("Approved by ada") is message
        assert buttons(message) == ["open"]
        assert robot.preflight(refund["id"])["allowed"]
        showing("195 more cards wait")
        assert (len(slack.messages), slack.faults) == (7, [])
        assert set(server.stop()) == {0}
