"""A browser that goes through the real sign-in pages."""

import httpx

from approvals.models import Event
from tests.approvals.web.reading import Page, visit
from tests.support.authenticators import totp
from tests.support.callers import PASSWORD, Person, http_client


class Browser(Person):
    def __init__(self, site):
        self.http = site.anonymous()
        self.http.get("/accounts/login/")
        self.http.event_hooks["request"] = [self._add_token]

    def _add_token(self, request):
        request.headers.update({"Origin": f"http://{request.headers['Host']}", "X-CSRFToken": self._csrf_token()})

    def send(self, path, headers=None, **typed):
        return Page(self, self.http.post(path, data=typed, headers=headers, follow_redirects=True))

    def sign_in(self, name="ada", password=PASSWORD, **more):
        return self.send("/accounts/login/", login=name, password=password, **more)

    def give(self, code):
        return self.send("/accounts/login/second-factor", code=code)

    def add_app(self):
        """Returns its secret and the recovery codes."""
        secret = visit(self, "/accounts/security/app")["secret"].removesuffix("Copy").strip()
        return secret, self.send("/accounts/security/app", code=totp(secret))["codes"].split()[:10]

    @property
    def is_in(self):
        return self.http.get("/accounts/security").status_code == 200


def signed_in(site, name="ada"):
    browser = Browser(site)
    browser.sign_in(name)
    return browser


def events(*types):
    return list(Event.objects.filter(type__in=types).order_by("id"))


def leave(browser, **fields):
    return httpx.URL(browser.send("/accounts/oidc/start", **fields).root.part("onward").attributes["href"])


def way_back(url, subject):
    with http_client("") as http:
        return http.post(url, data={"sub": subject}).headers["location"]


def through(browser, subject, **fields):
    return visit(browser, way_back(leave(browser, **fields), subject))
