"""A site whose reviewers' cards go to a channel of the Slack stand-in."""

import json
import math

import pytest
import yaml
from django.utils import timezone

from approvals.cards import sweep
from approvals.config.slack import Slack
from approvals.models import Group
from approvals.notify import delivery, delivery_threads, dispatch, outbox
from approvals.slack import channels
from tests.support.slack_stand_in import SlackStandIn

AMOUNT = {"label": "Amount", "as": "money", "currency": "EUR"}


def matrix(**rule):
    """Every tool but `notes.private` may be decided in chat, and `alarm` is urgent."""
    asks = {"route": "approval", "reviewers": "reviewers"}
    tools = {name: {"effect": "reversible_write"} for name in ("mail.send", "notes.private", "alarm")}
    show = {"title": "Refund {args.amount}", "fields": {"args.amount": AMOUNT}}
    return {
        "environments": {"default": {"effects": ["reversible_write", "irreversible_write"], "require": []}},
        "tools": tools | {"refund": {"effect": "irreversible_write", "show": show}},
        "groups": ["reviewers", "finance"],
        "defaults": {"reviewers": "reviewers"},
        "rules": [
            asks | {"name": "all", "tools": ["*"], "chat": True} | rule,
            asks | {"name": "private", "tools": ["notes.private"]},
            asks | {"name": "alarms", "tools": ["alarm"], "chat": True, "priority": "urgent"},
        ],
    }


class Posting:
    def __init__(self, site, slack, clock):
        self.site, self.slack, self.clock = site, slack, clock
        self.ada, self.agent = site.person(admin=True), site.agent()
        site.add_user("fay", ["finance"])
        self.use(matrix())
        channels.choose(None, Group.objects.get(name="reviewers"), slack.CHANNEL)

    def use(self, matrix):
        self.site.apply_matrix(yaml.safe_dump(matrix))

    def submit(self, tool="mail.send", args=None, **fields):
        return self.agent.submit({"action": {"tool": tool, "args": args or {}}} | fields)["id"]

    def posted(self, tool="mail.send", args=None, **fields):
        card_id = self.submit(tool, args, **fields)
        self.work()
        return card_id, self.slack.messages[-1]

    def step(self):
        """Does what a worker would do now."""
        sweep.sweep()
        dispatch.dispatch_all()
        delivery_threads.drain("slack")

    def work(self):
        """Lets time pass until nothing is left to send, and no sooner than the outbox asks."""
        for _ in range(100):
            self.step()
            if not (due := [at for _kind, at in outbox.next_deliveries()]):
                return
            self.clock.advance(f"{max(1, math.ceil((min(due) - timezone.now()).total_seconds()))}s")
        raise AssertionError([each.detail for each in outbox.waiting()])


def words(message):
    """All that a message shows, but for its buttons."""
    parts = (part for each in message["blocks"] for part in ([each] if "text" in each else each["elements"]))
    return "\n".join(
        each["text"]["text"] if each["type"] in ("header", "section") else each["text"]
        for each in parts
        if each["type"] != "button"
    )


def buttons(message):
    return [each["action_id"] for each in message["blocks"][-1]["elements"]]


def everything(slack):
    return json.dumps(slack.messages, ensure_ascii=False)


@pytest.fixture
def posting(site, clock, settings, monkeypatch):
    # The test's own transaction lives on the connection.
    for module in (delivery_threads, delivery):
        monkeypatch.setattr(module, "close_old_connections", lambda: None)
    with SlackStandIn() as slack:
        settings.SLACK, settings.PUBLIC_URL = Slack(slack.BOT_TOKEN, slack.APP_TOKEN, slack.url), "http://localhost"
        yield Posting(site, slack, clock)
        assert slack.faults == []
