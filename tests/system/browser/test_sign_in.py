import time

import pytest
from playwright.sync_api import expect

from tests.support.authenticators import running_provider, totp
from tests.support.callers import PASSWORD
from tests.support.cards import matrix_with, plain_card
from tests.system.browser.reviewer import Reviewer


@pytest.fixture(scope="module")
def provider():
    with running_provider() as provider:
        yield provider


@pytest.fixture(scope="module")
def shared_server(make_shared_server, provider):
    server = make_shared_server()
    # A passkey needs a host name.
    server.url = f"http://localhost:{server.port}"
    oidc = {"ISSUER": provider.url, "CLIENT_ID": "id", "CLIENT_SECRET": "s", "NAME": "Acme", "GROUPS": "eng=reviewers"}
    server.settings |= {"SECONDKEY_URL": server.url} | {f"SECONDKEY_OIDC_{name}": oidc[name] for name in oidc}
    server.start().apply_matrix(matrix_with({"name": "all", "route": "approval", "signed_in_within": "15m"}))
    return server


@pytest.fixture
def visitor(page, shared_server):
    # The provider's page names a style sheet on the internet.
    page.route("https://**", lambda route: route.abort())
    with Reviewer(page, shared_server.url) as visitor:
        yield visitor


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def give_password(visitor, name, path="/accounts/security"):
    visitor.page.goto(visitor.url + path)
    visitor.page.get_by_label("Username").fill(name)
    visitor.page.get_by_label("Password").fill(PASSWORD)
    press(visitor.page, "Sign in")


def sign_out(visitor):
    visitor.page.goto(f"{visitor.url}/accounts/logout/")
    press(visitor.page, "Sign out")
    visitor.sees("Continue with Acme")


def test_through_the_provider_and_again_before_approving(visitor, provider, robot):
    def at_the_provider(seconds_ago):
        provider.knows("kim", ["eng"], auth_time=int(time.time()) - seconds_ago)
        page.get_by_placeholder("sub").fill("kim")
        press(page, "Authorize")

    card = robot.submit(plain_card())
    page = visitor.open(card)
    press(page, "Continue with Acme")
    at_the_provider(3600)
    visitor.sees("needs a sign-in within the last 15")
    page.locator("#approve").click()
    press(page, "Confirm with Acme")
    at_the_provider(0)
    visitor.sees("Nothing has been decided")
    expect(page).to_have_url(f"{visitor.url}/cards/{card['id']}")
    page.locator("#approve").click()
    visitor.sees("You approved")
    assert robot.read(card["id"])["status"] == "approved"


def test_an_authenticator_app(visitor, shared_server, page):
    shared_server.add_user("ada")
    give_password(visitor, "ada")
    page.get_by_role("link", name="Add an authenticator app").click()
    page.wait_for_load_state()
    assert page.locator(".qr").evaluate("(picture) => picture.naturalWidth") > 0
    secret = page.locator("#secret pre").inner_text()
    page.get_by_label("Code", exact=True).fill(totp(secret))
    press(page, "Add the app")
    visitor.sees("Your recovery codes")
    sign_out(visitor)
    give_password(visitor, "ada")
    page.get_by_label("Code", exact=True).fill(totp(secret, 1))
    press(page, "Sign in")
    visitor.sees("10 are unused")


def test_a_passkey_alone_as_a_second_factor_and_to_confirm(visitor, shared_server, page):
    devtools = page.context.new_cdp_session(page)
    devtools.send("WebAuthn.enable")
    device = {"protocol": "ctap2", "transport": "internal", "hasResidentKey": True}
    device |= {"hasUserVerification": True, "isUserVerified": True}
    added = devtools.send("WebAuthn.addVirtualAuthenticator", {"options": device})
    shared_server.add_user("lin")
    give_password(visitor, "lin")
    page.get_by_role("link", name="Add a passkey").click()
    page.get_by_label("Name").fill("<b>Laptop")
    press(page, "Create the passkey")
    visitor.sees("Your recovery codes")
    sign_out(visitor)

    page.goto(f"{visitor.url}/accounts/security")
    press(page, "Use a passkey")
    visitor.sees("<b>Laptop", "#factors")
    page.goto(f"{visitor.url}/accounts/confirm?next=/history")
    press(page, "Use a passkey")
    expect(page).to_have_url(f"{visitor.url}/history")
    sign_out(visitor)

    give_password(visitor, "lin")
    visitor.sees("Your second factor")
    press(page, "Use a passkey")
    visitor.sees("This browser")
    sign_out(visitor)

    devtools.send("WebAuthn.setResponseOverrideBits", added | {"isBadUV": True})
    press(page, "Use a passkey")
    visitor.sees("That passkey was not accepted")
    devtools.send("WebAuthn.setResponseOverrideBits", added)
    shared_server.query("UPDATE approvals_user SET password = '!reset' WHERE username = 'lin'")
    press(page, "Use a passkey")
    visitor.sees("Your password has been reset")
    logins = shared_server.query("SELECT data FROM approvals_event WHERE type = 'signed_in' AND actor = 'lin'")
    assert [data.count("webauthn") + data.count("password") for (data,) in logins] == [1, 1, 2]
