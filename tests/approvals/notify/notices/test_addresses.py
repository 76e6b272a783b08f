"""The admins' page for addresses, with Apprise sending to a receiver on loopback."""

import json
import logging
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from admission.admin.changes import SetSecondAdmin
from approvals.config import environment
from approvals.models import Delivery, Event, Group, Receiver, User
from approvals.operations import admin_changes
from tests.support.shop import refund

TOKEN = "t0ken-in-the-path"


@pytest.fixture
def chat():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.got.append((self.path, json.loads(self.rfile.read(int(self.headers["Content-Length"])))))
            self.send_response(server.status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

        def log_message(self, *args):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.got, server.status, server.address = [], 200, f"json://127.0.0.1:{server.server_port}/{TOKEN}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def root(shop):
    return shop.site.person("root", groups=[], admin=True).http


def add(root, address, owner=None):
    owner = owner or f"group {Group.objects.get(name='reviewers').pk}"
    return root.post("/admin/notices", data={"owner": owner, "address": address})


@pytest.mark.faults
def test_a_group_and_a_person_get_notices_with_no_second_admin(shop, root, chat, deliver):
    shop.site.add_user("second", admin=True)
    admin_changes.submit(None, SetSecondAdmin(on=True))
    assert add(root, f'\ufeff "{chat.address}" ').status_code == 302
    assert "already have" in add(root, chat.address).text
    assert add(root, f"{chat.address}/ada", f"person {User.objects.get(username='ada').pk}").status_code == 302
    shop.waiting()
    shop.waiting(refund(900))
    deliver()
    title = "New card: bot wants orders.refund in production"
    assert {(path, body["title"]) for path, body in chat.got} == {(f"/{TOKEN}", title), (f"/{TOKEN}/ada", title)}


@pytest.mark.parametrize("status", [500, 429, 307])
@pytest.mark.faults
def test_a_test_shows_how_it_went_and_the_address_shows_nowhere(root, chat, deliver, caplog, capfd, status):
    caplog.set_level(logging.DEBUG)
    add(root, chat.address + "?redirect=yes")
    page, chat.status = f"/admin/notices/{Receiver.objects.get().pk}", status
    root.post(page, data={"do": "test"})
    deliver()
    assert f"HTTP {status}" in root.get(page).text
    chat.status = 200
    root.post(page, data={"do": "test"})
    deliver()
    assert "The service took it." in root.get(page, params={"test": ""}).text
    assert [(path, body["title"]) for path, body in chat.got] == [(f"/{TOKEN}", "Test notice")] * 2

    pages = [root.get(each).text for each in (page, "/admin/notices", "/admin/deliveries", "/admin/activity")]
    rows = [list(model.objects.values()) for model in (Receiver, Delivery, Event)]
    assert "Added an address for notices" in pages[-1]
    assert "was not reached" in caplog.text
    ours = [each.getMessage() for each in caplog.records if each.name != "apprise"]
    assert not logging.getLogger("apprise").propagate
    assert TOKEN not in repr([pages, rows, ours, capfd.readouterr()])


@pytest.mark.faults
def test_an_address_that_cannot_or_may_not_be_used_is_refused_with_the_cause(root, tmp_path):
    slack = "slack://T1JJ3T3L2/A1BRTD4JD/" + TOKEN.replace("-", "")
    file = tmp_path / "template.json"
    causes = {
        "acts on the server": [
            "syslog://",
            "DBUS://",
            "macosx://",
            "windows://",
            "gnome://",
            f"fcm://p/d?keyfile={file}",
        ],
        "name a file": [
            f"{slack}?template={file}",
            f"{slack}?x=1&%54emplate={file}",
            f"https://hooks.slack.com/services/{slack[8:]}?template={file}",
        ],
        "just the address": [f"mailto://a:b@mail.invalid?pgpkey={file}"],
        "does not know": ["nothing", "https://chat.invalid/hook", "nosuch://x", "json://[", "://"],
        "part is missing": ["slack://short"],
        "no spaces": [f"{slack} {slack}"],
        "valid email": ["team@"],
    }
    for cause, addresses in causes.items():
        for address in addresses:
            response = add(root, address)
            assert (response.status_code, cause in response.text) == (400, True), address
            assert slack[8:] not in response.text
    assert not Receiver.objects.exists()


def test_an_admin_chooses_for_a_group_and_removes_its_address(shop, root, smtp, heard):
    add(root, "rev@example.com")
    page = f"/admin/notices/{Receiver.objects.get().pk}"
    root.post(page, data={"do": "topics", "topics": ["expiry", "answered", "nonsense"]})
    assert Receiver.objects.get().topics == ["expiry"]
    shop.waiting()
    assert heard() == {}
    assert heard("4h") == {"rev": "Expiry"}
    root.post(page, data={"do": "remove"})
    assert root.get(page).status_code == 404


@pytest.mark.parametrize("pasted", ['"Team, The" <rev@example.com>', "MAILTO:rev@example.com", " <rev@example.com> "])
def test_an_email_address_is_taken_as_it_was_pasted(root, pasted):
    assert "one address at a time" in add(root, f"{pasted}, Lin <lin@example.com>").text
    add(root, pasted)
    assert Receiver.objects.get().address == "rev@example.com"


def test_an_admin_is_told_that_a_persons_new_email_address_replaced_the_old(root, team):
    add(root, "new@example.com", f"person {User.objects.get(username='ada').pk}")
    assert "replaces ada@example.com" in root.get("/admin/notices").text


def test_the_log_names_topics_offers_only_what_works_and_leads_to_a_failing_address(shop, root, smtp, deliver):
    add(root, "rev@example.com")
    shop.waiting()
    deliver()
    shop.waiting(refund(7))
    deliver()
    resting = root.get("/admin/deliveries?status=waiting").text
    assert [each in resting for each in ("New card", "with the next message", "Try now")] == [True, True, False]
    smtp.stop()
    for _attempt in range(3):
        deliver("1m")
    failing = root.get("/admin/deliveries").text
    assert "Try now" in failing
    assert f'href="/admin/notices/{Receiver.objects.get().pk}"' in failing


def test_a_person_sets_their_address_and_chooses_only_their_own_topics(shop, team, heard):
    ada, theirs = shop.ada.http, f"topics_{Receiver.objects.get(name='lin').pk}"
    assert ada.post("/accounts/notices", data={"do": "email", "email": "no address"}).status_code == 400
    ada.post("/accounts/notices", data={"do": "email", "email": " new@example.com "})
    [own] = set(re.findall(r'name="(topics_\d+)"', ada.get("/accounts/notices").text))
    ada.post("/accounts/notices", data={"do": "topics", "shown": f"{own} {theirs}", own: "expiry"})
    shop.waiting()
    assert heard() == {"lin": "New card"}
    assert heard("4h") == {"lin": "Expiry", "new": "Expiry"}
    ada.post("/accounts/notices", data={"do": "email", "email": ""})
    assert not Receiver.objects.filter(name="ada").exists()


def test_away_lasts_until_the_day_begins_in_the_persons_zone(shop, root, clock):
    ada = shop.ada.http
    ada.cookies.set("secondkey_zone", "Asia%2FTokyo", domain="localhost.local")
    for day in ("", "soon", "0001-01-01", "9999-12-31", clock.stamp("2d")[:10]):
        assert ada.post("/accounts/notices", data={"do": "away", "until": day}).status_code == 400
    tomorrow = re.search(r'min="([\d-]+)"', ada.get("/accounts/notices").text)[1]
    ada.post("/accounts/notices", data={"do": "away", "until": tomorrow})
    assert User.objects.get(username="ada").away_until.hour == 15
    assert "You are away until" in ada.get("/").text
    assert "Away until" in root.get("/admin/people").text
    shop.waiting()
    assert ada.get("/live/waiting").json().keys() == {"cards"}
    ada.post("/accounts/notices", data={"do": "back"})
    assert "You are away until" not in ada.get("/").text
    assert ada.get("/live/waiting").json()["title"] == "1 card waits for you"


@pytest.mark.parametrize(
    ("url", "sender", "cause"),
    [
        ("mail.example.com", "a@example.com", "must be one of"),
        ("smtps://me:pa/ss@mail.example.com", "a@example.com", "URL-encoded"),
        ("smtp://me:pass@mail.example.com", "a@example.com", "unencrypted"),
        ("smtps://mail.example.com", "", "must name the sender"),
    ],
)
def test_a_faulty_mail_setting_is_named(monkeypatch, url, sender, cause):
    monkeypatch.setenv("SECONDKEY_SMTP_URL", url)
    monkeypatch.setenv("SECONDKEY_MAIL_FROM", sender)
    with pytest.raises(environment.ImproperlyConfigured, match=cause) as refusal:
        environment.read()
    assert "me:pa" not in str(refusal.value)


@pytest.mark.faults
def test_no_library_for_sending_is_loaded_at_the_start():
    loads = "import approvals.worker.tasks; assert 'requests' not in sys.modules; import approvals.web.urls"
    program = f"import django, sys; django.setup(); {loads}; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert "approvals.notify.channels.chat" in modules
    assert "apprise" not in modules
