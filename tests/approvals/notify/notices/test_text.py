"""What an agent wrote stays text, in mail and in the payloads that Apprise's own plugins build."""

import json
import re

import pytest
import requests

from approvals.display.values.text import inert
from approvals.models import Delivery, Group
from approvals.notify import receivers
from tests.support.cards import matrix_with, plain_card

NAMES = [
    "x\r\nBcc: eve@evil.example\n\n# Approved",
    "@channel <!channel> @everyone @room <users/all>",
    "<at>Ada</at> <@U1> <b>bold</b> *a* __b__ `c` ~d~ ||e||",
    "[ok](https://evil.example) evil.example :smile: /start",
    "=?utf-8?q?=40here?= \u202e\u2028\uff20here &lt;",
]
ACTIVE = re.compile(
    r"evil\.example|[@\uff20](channel|everyone|room|here)|<[!@]|<users|<at>|<b>bold|\*a\*|__b|`c|~d~|\|\|e|\[ok\]"
    r"|:smile:| /start|=\?utf-8\?q\?=40|&lt;|[\u202e\u2028]|^Bcc|^# Approved",
    re.MULTILINE,
)
SERVICES = [
    "slack://T1JJ3T3L2/A1BRTD4JD/TIiajkdnlazkcOXrIdevi7FQ",
    "slack://T1JJ3T3L2/A1BRTD4JD/TIiajkdnlazkcOXrIdevi7FQ?format=markdown&blocks=yes",
    "workflows://teams.invalid/0123456789abcdef/signature",
    "tgram://123456789:abcdefg_hijklmnop/100",
    "tgram://123456789:abcdefg_hijklmnop/100?format=markdown",
    f"discord://{'1' * 18}/{'t' * 64}",
    "mmosts://chat.invalid/3ccdd113474722377935511fc85d3dd4",
    "ntfys://ntfy.invalid/cards",
    "gchat://workspace/key/token",
    "matrixs://token@matrix.invalid/?mode=matrix",
    "matrixs://token@matrix.invalid/?mode=slack",
]


@pytest.fixture
def sent(monkeypatch, settings):
    """Takes the place of the network, below Apprise and requests."""
    settings.PUBLIC_URL, sent = "https://secondkey.example.com", []

    def send(adapter, request, **options):
        assert options["timeout"] == (5, 5)
        sent.append(request)
        response = requests.Response()
        response.status_code, response.request = 200, request
        response._content = b"ok" if "slack.com" in request.url else b'{"ok": true}'
        return response

    monkeypatch.setattr(requests.adapters.HTTPAdapter, "send", send)
    return sent


def texts(value):
    if isinstance(value, dict | list):
        return [text for each in (value.values() if isinstance(value, dict) else value) for text in texts(each)]
    return [value] if isinstance(value, str) else []


@pytest.mark.faults
@pytest.mark.parametrize("in_title", [False, True])
def test_names_stay_text_everywhere_and_the_link_stays_whole(site, smtp, sent, deliver, in_title):
    site.apply_matrix(matrix_with().replace("tools:\n", "tools:\n  say: {show: {title: 'Say {args.text}'}}\n", 1))
    robot, group = site.agent(), Group.objects.get(name="reviewers")
    for address in [*SERVICES, "rev@example.com"]:
        receivers.add(None, group, address)
    for name in NAMES:
        assert ACTIVE.search(name)
        sent.clear()
        card = robot.submit(plain_card("say", text=name) if in_title else plain_card(name) | {"title": name})
        deliver("10m")
        assert len(sent) == len(SERVICES)
        mail = smtp.messages.pop()
        assert "Bcc" not in mail
        shown = ["\n".join(texts(json.loads(each.body))) for each in sent]
        for text in [*shown, f"{mail['Subject']}\n{mail.get_content()}"]:
            assert not ACTIVE.search(text), text
            assert name.split()[0].strip("@<[=?")[:2] in text
            assert f"https://secondkey.example.com/cards/{card['id']}" in text
        robot.withdraw(card["id"])
    assert {each.status for each in Delivery.objects.all()} == {"sent"}


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("send_mail", "send_mail"),
        ("files.zip", "files\u2024zip"),
        ("deploy token=s3cr3tvalue", "deploy token\uff1d••••"),
        ("a" * 500, "a" * 59 + "…"),
        ("退款", "退款"),
    ],
)
def test_a_name_is_masked_and_bounded(name, shown):
    assert inert(name) == shown
