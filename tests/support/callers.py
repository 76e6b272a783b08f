"""HTTP clients that act as an agent and as a person.

Each call returns the answer's JSON, and fails unless the status is the one given as `expect`.
For anything else, `.http` is an httpx client that carries the caller's credentials.
"""

import ssl

import httpx

from tests.support.process import TIMEOUT_SECONDS

PASSWORD = "correct horse battery staple"

# Shared, because httpx would otherwise load the system's certificates for every client.
_TRUST_NOBODY = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def http_client(url, **options):
    return httpx.Client(base_url=url, timeout=TIMEOUT_SECONDS, trust_env=False, **{"verify": _TRUST_NOBODY} | options)


class Caller:
    def __init__(self, http):
        self.http = http

    def get(self, path, *, expect=200, **query):
        return _json(self.http.get(f"/api/v1/{path}", params=query), expect)

    def post(self, path, body, *, expect=200):
        return _json(self.http.post(f"/api/v1/{path}", json=body), expect)

    def read(self, card_id):
        return self.get(f"cards/{card_id}")

    def events(self, card_id):
        page = self.get(f"cards/{card_id}/events")
        events = page["results"]
        while page["next"]:
            page = _json(self.http.get(page["next"]), 200)
            events += page["results"]
        return events


class Agent(Caller):
    def __init__(self, url, token, **client_options):
        super().__init__(http_client(url, headers={"Authorization": f"Bearer {token}"}, **client_options))
        self.token = token

    def submit(self, card, *, expect=201):
        return self.post("cards", card, expect=expect)

    def wait(self, card_id, seconds=30, **query):
        return self.get(f"cards/{card_id}", wait=seconds, **query)

    def revise(self, card_id, card, *, expect=201):
        return self.post(f"cards/{card_id}/revisions", card, expect=expect)

    def withdraw(self, card_id, *, expect=200):
        return self.post(f"cards/{card_id}/withdraw", {}, expect=expect)

    def preflight(self, card_id, *, expect=200, **fields):
        """Asks to run the card as it now stands, except for `fields`."""
        state = self.read(card_id)
        card = state["card"]
        body = {"attempt": "1", "digest": state["digest"]}
        body |= {name: card[name] for name in ("environment", "action", "execution") if card.get(name)}
        if versions := {item["id"]: item["version"] for item in card.get("evidence") or [] if item.get("version")}:
            body["evidence_versions"] = versions
        return self.post(f"cards/{card_id}/preflight", body | fields, expect=expect)

    def report(self, card_id, result="succeeded", *, expect=200, **fields):
        return self.post(f"cards/{card_id}/outcome", {"attempt": "1", "result": result} | fields, expect=expect)


class Person(Caller):
    def __init__(self, url, name, password=PASSWORD, **client_options):
        super().__init__(http_client(url, headers={"Origin": url}, **client_options))
        self.name = name
        self.http.get("/accounts/login/").raise_for_status()
        form = {"login": name, "password": password, "csrfmiddlewaretoken": self._csrf_token()}
        response = self.http.post("/accounts/login/", data=form)
        assert response.status_code == 302, f"{name} could not sign in ({response.status_code}): {response.text}"
        self.http.headers["X-CSRFToken"] = self._csrf_token()  # Signing in replaces the token.

    def decide(self, card_id, decision, *, expect=200, **fields):
        """Decides on the card as it now stands, unless `digest` is given."""
        if "digest" not in fields:
            fields["digest"] = self.read(card_id)["digest"]
        return self.post(f"cards/{card_id}/decisions", {"decision": decision} | fields, expect=expect)

    def _csrf_token(self):
        return next(cookie.value for cookie in self.http.cookies.jar if cookie.name.endswith("csrftoken"))


def _json(response, expect):
    request = response.request
    assert response.status_code == expect, f"{request.method} {request.url}: {response.status_code} {response.text}"
    return response.json()
