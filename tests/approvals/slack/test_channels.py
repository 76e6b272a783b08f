"""The admin's choice of a group's channel."""

import pytest

from approvals.config.slack import Slack
from approvals.models import Event, Group

PAGE = "/admin/slack"


def choose(person, channel, **fields):
    typed = {"do": "choose", "group": Group.objects.get(name="finance").pk, "channel": channel, "understood": "on"}
    return person.http.post(PAGE, data=typed | fields)


def chosen():
    return list(Group.objects.get(name="finance").slack_channels.values_list("id", flat=True))


@pytest.mark.parametrize("typed", [" c0finance1\n", "https://acme.slack.com/archives/C0FINANCE1/p1700000000000100"])
def test_an_admin_is_warned_chooses_and_stops(posting, typed):
    posting.slack.channels["C0FINANCE1"] = {"name": "<b>money"}
    assert choose(posting.ada, typed).status_code == 302
    page = posting.ada.http.get(PAGE).text
    assert "Everyone who can open a channel reads what is posted there" in page
    assert "#&lt;b&gt;money" in page
    assert chosen() == ["C0FINANCE1"]
    posting.ada.http.post(PAGE, data={"do": "remove", "group": Group.objects.get(name="finance").pk})
    assert chosen() == []
    assert Event.objects.filter(type__startswith="slack_channel", actor="ada").count() == 2
    assert "no longer posted to" in posting.ada.http.get("/admin/activity").text


@pytest.mark.parametrize(
    ("typed", "info", "fields", "cause"),
    [
        ("#finance", {}, {}, "and not its name"),
        ("C0MISSING1", {}, {}, "no such channel"),
        ("C0FINANCE1", {"is_member": False}, {}, "Invite the app there"),
        ("C0FINANCE1", {"is_ext_shared": True}, {}, "shared with another organisation"),
        ("C0FINANCE1", {}, {"understood": ""}, "required"),
    ],
)
def test_a_wrong_choice_names_its_cause(posting, typed, info, fields, cause):
    posting.slack.channels["C0FINANCE1"] = info
    answer = choose(posting.ada, typed, **fields)
    assert (answer.status_code, chosen()) == (400, [])
    assert cause in answer.text


def test_only_admins_choose_and_only_where_slack_is_set_up(posting, settings):
    assert choose(posting.site.person("fay"), posting.slack.CHANNEL).status_code == 403
    assert PAGE in posting.ada.http.get("/admin/notices").text
    settings.SLACK = Slack()
    assert posting.ada.http.get(PAGE).status_code == 404
    assert PAGE not in posting.ada.http.get("/admin/notices").text
