"""Sets Secondkey up for the Slack stand-in, and links and clicks as a person would."""

import re

import yaml

from tests.support.callers import PASSWORD
from tests.support.cards import matrix_with

RULES = [
    {"name": "chat", "tools": ["chat.*"], "route": "approval", "chat": True},
    {"name": "pair", "tools": ["chat.pair"], "route": "approval", "chat": True, "count": 2},
    {"name": "fresh", "tools": ["chat.fresh"], "route": "approval", "chat": True, "signed_in_within": "5m"},
    {"name": "page", "tools": ["page.*", "chat.mixed"], "route": "approval"},
]


def matrix(chat=True):
    whole = yaml.safe_load(matrix_with(RULES[0] | {"chat": chat}, *RULES[1:]))
    whole["tools"]["chat.wipe"] = {"effect": "irreversible_write"}
    whole["environments"]["default"]["effects"].append("irreversible_write")
    return yaml.safe_dump(whole)


def settings_for(slack):
    values = {"BOT_TOKEN": slack.BOT_TOKEN, "APP_TOKEN": slack.APP_TOKEN, "API_URL": slack.url}
    return {f"SECONDKEY_SLACK_{name}": value for name, value in values.items()}


def ask_for_code(person):
    """Returns what the page says to type after the command's name."""
    person.http.post("/accounts/confirm", data={"password": PASSWORD})
    return re.search(r"/secondkey (link [\w-]+)", person.http.post("/accounts/slack", data={"do": "begin"}).text)[1]


def path_in(answer):
    return re.search(r"/accounts/slack\?token=\w+", answer)[0]


def confirm(person, answer):
    return person.http.post(path_in(answer), data={"do": "confirm"}, follow_redirects=True).text


def message_for(slack, card):
    """A message with every button, as someone may still have on their screen whatever has become of the card."""
    value = f"{card['id']} {card['digest']}"
    buttons = [
        {"type": "button", "action_id": name, "value": value}
        for name in ("approve", "reject", "request_evidence", "open")
    ]
    return {"channel": slack.CHANNEL, "ts": "1.1", "blocks": [{"type": "actions", "elements": buttons}]}
