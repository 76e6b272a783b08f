"""Renaming, retiring and reinstating an agent."""

import pytest

from admission.base.errors import Conflict
from approvals.core import pauses
from approvals.models import Agent, Event, Proposal, StandingApproval
from tests.approvals.web.admin.doing import answer, change_agent, latest_event, post, shown, verify_audit_log
from tests.approvals.web.reading import Page
from tests.support.cards import matrix_with, plain_card
from tests.support.shop import codes
from tests.support.standing import Team, call


def rename(root, old="bot", new="worker"):
    return post(root, f"/admin/agents/{Agent.objects.get(name=old).pk}", do="rename", name=new)


def blocking(**filters):
    return matrix_with({"name": "not-that-one", "route": "block"} | filters)


def test_a_renamed_agent_keeps_its_token_approvals_and_audit_chain(site, root):
    team = Team(site)
    given = team.give()
    assert "Former names" in rename(root)
    assert (Agent.objects.get().name, latest_event()) == ("worker", ("agent_renamed", "root"))
    team.run(given)
    assert team.bot.submit(call())["status"] == "approved"
    verify_audit_log()
    log = Page(root, root.http.get("/admin/activity", params={"agent": "worker"}))
    assert ("Added the agent bot" in log, "Renamed the agent bot to worker" in log) == (True, True)


def test_a_new_name_lifts_no_stop_and_no_block_of_a_repeat(site, root):
    site.apply_matrix(matrix_with({"name": "all", "route": "auto"}))
    bot, body = site.agent("bot"), plain_card()
    bot.preflight(bot.submit(body)["id"])
    rename(root)
    assert "in_flight" in codes(bot.submit(body))
    pauses.pause(None, "Incident", agent="worker")
    rename(root, "worker", "bot")
    assert "paused" in codes(bot.submit(plain_card()))


@pytest.mark.parametrize(
    ("before", "both"),
    [
        ({"agents": ["bot"]}, {"agents": ["bot", "worker"]}),
        ({"agents": ["b*"]}, {"agents": ["b*", "worker"]}),
        ({"agents": ["work*"]}, {"agents": ["work*", "bot"]}),
        ({"when": "agent == 'bot'"}, {"when": "agent in ['bot', 'worker']"}),
        ({"when": "agent.startsWith('b')"}, {"when": "agent in ['bot', 'worker']"}),
    ],
)
def test_a_name_that_a_rule_would_treat_differently_is_refused(site, root, before, both):
    bot = site.agent("bot")
    site.apply_matrix(blocking(**before))
    refused = rename(root)
    assert (refused.status, "not-that-one" in refused, Agent.objects.get().name) == (400, True, "bot")
    site.apply_matrix(blocking(**both))
    assert rename(root).status == 200
    assert "blocked_by_rule" in codes(bot.submit(plain_card()))


@pytest.mark.parametrize("filters", [{"agents": ["bot"]}, {"when": 'agent == "bot"'}])
def test_a_matrix_from_before_the_rename_is_refused(site, root, filters):
    site.agent("bot")
    site.apply_matrix(blocking(when="has(args.agent) && args['agent'] == 'bot'"))
    rename(root)
    with pytest.raises(Conflict, match="renamed to worker"):
        site.apply_matrix(blocking(**filters))


@pytest.mark.parametrize(
    ("name", "words"), [("BOT", "former name"), ("Worker", "already an agent"), ("a b", "letters")]
)
def test_no_other_agent_takes_its_names(site, root, name, words):
    site.agent("bot")
    site.agent("other")
    rename(root)
    assert words in rename(root, "other", name)
    assert words in post(root, "/admin/agents", do="add", name=name, environments="default")


def test_retiring_ends_its_tokens_open_cards_and_standing_approvals(site, root):
    team = Team(site)
    cards = [team.give(), team.bot.submit(call("pair"))]
    assert "Retired" in change_agent(root, "bot", "retire")
    team.bot.get("cards", expect=401)
    assert [codes(team.ada.read(each["id"])) for each in cards] == [["agent_retired"]] * 2
    assert StandingApproval.objects.get().ending == "agent_retired"
    assert "bot" not in Page(root, root.http.get("/stop"))
    assert change_agent(root, "bot", "token").status == 400

    change_agent(root, "bot", "reinstate")
    team.bot.get("cards", expect=401)
    team.bot.http.headers["Authorization"] = f"Bearer {shown(change_agent(root, 'bot', 'token'))}"
    assert team.bot.submit(call())["status"] == "requires_approval"
    verify_audit_log()


def test_only_retiring_needs_no_second_admin(site, root, second):
    site.agent("bot")
    assert "Rename the agent bot to worker" in rename(root)
    answer(second)
    change_agent(root, "worker", "token")
    change_agent(root, "worker", "retire")
    assert "has changed since" in answer(second)
    change_agent(root, "worker", "reinstate")
    assert (Agent.objects.get().retired_at is not None, Proposal.objects.count()) == (True, 3)
    answer(second)
    assert Event.objects.filter(type="agent_reinstated").count() == 1
