"""A real server's log at the level DEBUG: every request can be followed, and no secret is in it."""

import json
import secrets
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import httpx

from tests.support.callers import PASSWORD, Agent, http_client
from tests.support.cards import plain_card
from tests.support.process import wait_until


def lines_of(server, request_id):
    """Returns the request's log lines, once its access line, which is the last, has been written."""

    def whole():
        lines = [json.loads(line) for line in server.output.split("\n")[:-1] if request_id in line]
        return lines if lines and lines[-1]["logger"] == "approvals.access" else None

    return wait_until(whole, "the access line")


def access_line(server, response):
    line = lines_of(server, response.headers["X-Request-ID"])[-1]
    return line["level"], line["method"], line["route"], line["status"], line["who"]


def test_no_secret_in_logs(running, agent):
    secret, wrong_token = secrets.token_hex(8), secrets.token_hex(16)
    card_id = agent.submit(plain_card(token=secret))["id"]
    agent.submit(plain_card(token=secret) | {"effect": secret}, expect=400)
    running.ada.http.get(f"/cards/{card_id}").raise_for_status()
    running.ada.decide(card_id, "approve")
    agent.preflight(card_id, action={"tool": "notes.write", "args": {"token": secret}}, expect=409)
    agent.preflight(card_id)
    agent.report(card_id, "failed", detail=secret)
    running.keep(Agent(running.url, wrong_token)).get("cards", expect=401)
    for path in ("/setup/", "/accounts/link", f"/accounts/link/{secret}", f"/static/{secret}", "/metrics"):
        agent.http.get(path, params={"token": secret})
        last = agent.http.post(path, data={"password": secret}, headers={"Cookie": f"sessionid={secret}"})
    access_line(running, last)

    passwords = [urlsplit(value).password for name, value in running.settings.items() if name.endswith("_URL")]
    key = (running.data_dir / "secret_key").read_text()
    output = running.output
    assert '"DEBUG"' in output
    cookies = running.ada.http.cookies.values()
    for each in filter(None, [secret, agent.token, wrong_token, PASSWORD, key, *passwords, *cookies]):
        assert each not in output


def test_the_access_line(embedded):
    agent = embedded.agent(name := f"agent-{secrets.token_hex(4)}")
    card_id = agent.submit(plain_card())["id"]

    read, page = agent.http.get(f"/api/v1/cards/{card_id}"), embedded.ada.http.get(f"/cards/{card_id}")
    too_large = agent.http.post("/api/v1/cards", content=b" " * (2**20 + 1))

    assert access_line(embedded, read) == ("INFO", "GET", "/api/v1/cards/<id>", 200, f"agent:{name}")
    assert access_line(embedded, page) == ("INFO", "GET", "/cards/<uuid:card_id>", 200, "person:ada")
    assert access_line(embedded, too_large) == ("INFO", "POST", "(none)", 413, None)
    assert access_line(embedded, embedded.ada.http.get("/healthz")) == ("DEBUG", "GET", "/healthz", 200, None)


def test_only_a_trusted_proxy_s_well_formed_id_is_taken(embedded):
    def id_for(given, source="127.0.0.1"):
        with http_client(embedded.url, transport=httpx.HTTPTransport(local_address=source, verify=False)) as http:
            headers = {"X-Request-ID": given, "X-Forwarded-For": "192.0.2.1"}
            return http.post("/accounts/login/", headers=headers).headers["X-Request-ID"]

    given = secrets.token_hex(16)

    assert id_for(given) == given
    assert [line["logger"] for line in lines_of(embedded, given)] == ["django.security.csrf", "approvals.access"]
    assert id_for(given, source="127.0.0.2") != given
    assert {len(id_for(each)) for each in ("", "short", 'a" b="cdefgh', "a" * 129)} == {32}


def test_a_parked_request_keeps_its_id_and_has_one_access_line(embedded):
    agent, given = embedded.agent(f"agent-{secrets.token_hex(4)}"), secrets.token_hex(16)
    card_id = agent.submit(plain_card())["id"]

    with ThreadPoolExecutor() as threads:
        path = f"/api/v1/cards/{card_id}?wait=60"
        waiting = threads.submit(agent.http.get, path, headers={"X-Request-ID": given})
        wait_until(lambda: given in embedded.output, "the request to be parked")
        agent.revise(card_id, plain_card())
        wait_until(lambda: embedded.output.count(given) > 1, "it to be woken, and parked again")
        embedded.ada.decide(card_id, "approve")

    assert waiting.result().headers["X-Request-ID"] == given
    *parkings, access = lines_of(embedded, given)
    assert {each["logger"] for each in parkings} == {"approvals.live.long_poll"}
    assert access["duration_ms"] > 0
