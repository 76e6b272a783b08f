"""What a person sees after a double click, a reload or Back, and once their sign-in has ended."""

import secrets

import pytest
from playwright.sync_api import expect

from tests.support.callers import PASSWORD, Agent
from tests.support.cards import matrix_with, plain_card
from tests.system.browser.reviewer import Reviewer


@pytest.fixture(scope="module")
def admin(shared_server):
    shared_server.apply_matrix(
        matrix_with().replace("effect: reversible_write", "effect: reversible_write\n    editable: '*'")
    )
    shared_server.add_user("root", admin=True)


@pytest.fixture
def root(request, browser, shared_server, admin):
    with (
        browser.new_context(java_script_enabled=getattr(request, "param", True)) as context,
        Reviewer(context.new_page(), shared_server.url) as root,
    ):
        root.share_session(shared_server.person("root"))
        yield root


def click_twice(page, button, between=lambda: None):
    """The first click is handled, and the browser drops its answer."""

    def drop(route):
        route.fetch(max_redirects=0)
        route.abort("aborted")

    page.route("**/*", lambda route: drop(route) if route.request.method == "POST" else route.fallback())
    with page.expect_event("requestfailed", lambda request: request.method == "POST"):
        button.click()
    page.unroute("**/*")
    between()
    button.click()


def sign_in(page):
    page.get_by_label("Username").fill("root")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in", exact=True).click()


@pytest.mark.parametrize("root", [True, False], ids=["script", "no script"], indirect=True)
def test_a_double_click_and_a_reload_show_the_one_token(root, shared_server):
    page = root.page
    page.goto(f"{root.url}/admin/agents")
    page.get_by_label("Name").fill(f"bot-{secrets.token_hex(3)}")
    page.get_by_label("default", exact=True).check()
    click_twice(page, page.get_by_role("button", name="Add it"))
    token = page.locator("#secret pre").inner_text()
    page.reload()
    expect(page.locator("#secret pre")).to_have_text(token)
    assert shared_server.keep(Agent(root.url, token)).get("cards")["results"] == []


def test_an_edit_confirmed_twice_says_so_and_back_leads_to_a_page(root, robot):
    card = robot.submit(plain_card(text="before") | {"editable": True})
    page = root.open(card)
    root.click("#edit")
    page.get_by_label("text").last.fill("after")
    page.locator("#preview").click()
    # The page hears of the first click's change before the second click.
    click_twice(page, page.locator("#confirm"), lambda: expect(page.locator("#reload")).to_be_visible())
    root.sees("Your edit of notes.write is recorded")
    assert "cannot be edited" not in page.content()
    page.go_back()
    root.sees("already approved by root")


def test_a_rule_that_is_being_written_outlasts_the_sign_in(root, shared_server):
    page = root.page
    page.goto(f"{root.url}/matrix/draft/rule")
    shared_server.query("DELETE FROM django_session")
    page.locator("#item [name=name]").fill("half-written")
    with page.expect_popup() as opened:
        page.get_by_role("link", name="Sign in in a new tab").click()
    sign_in(opened.value)
    expect(opened.value.locator(".account")).to_be_visible()
    opened.value.close()
    page.evaluate("dispatchEvent(new Event('focus'))")
    expect(page.locator("#sign-in-ended")).to_be_hidden()
    page.get_by_role("button", name="Save and try it").click()
    expect(page).to_have_url(f"{root.url}/matrix/draft/try?rule=half-written")


@pytest.mark.parametrize("root", [True, False], ids=["script", "no script"], indirect=True)
def test_revoking_asks_first(root, shared_server):
    robot = shared_server.agent(f"bot-{secrets.token_hex(3)}")
    [(agent_id,)] = shared_server.query("SELECT max(id) FROM approvals_agent")
    root.page.goto(f"{root.url}/admin/agents/{agent_id}")
    root.page.get_by_text("Revoke now…").dblclick()
    root.page.get_by_text("Revoke now…").click()
    robot.get("cards")
    root.page.get_by_role("button", name="Revoke now").click()
    root.sees("The token is revoked")
    robot.get("cards", expect=401)
