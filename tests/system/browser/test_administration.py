import pytest
from playwright.sync_api import expect

from tests.support.callers import PASSWORD
from tests.support.cards import matrix_with, plain_card
from tests.system.browser.reviewer import Reviewer

pytestmark = pytest.mark.faults

# Well under the 25 s after which a page asks again by itself.
AT_ONCE = 10_000


@pytest.fixture(scope="module")
def admins(shared_server):
    shared_server.apply_matrix(matrix_with())
    for name in ("root", "second"):
        shared_server.add_user(name, groups=(), admin=True)
    return {name: shared_server.person(name) for name in ("root", "second")}


@pytest.fixture
def root(page, shared_server, admins):
    with Reviewer(page, shared_server.url) as root:
        root.share_session(admins["root"])
        yield root
    shared_server.command("setting", "second-admin", "off")


@pytest.fixture
def other(browser, shared_server):
    with browser.new_context() as context, Reviewer(context.new_page(), shared_server.url) as other:
        yield other


def test_an_invitation_from_link_to_first_decision(root, other, robot):
    card = robot.submit(plain_card())
    root.page.goto(root.url)
    root.page.get_by_role("link", name="Admin").click()
    root.page.get_by_label("Username").fill("Kim")
    root.page.get_by_label("reviewers", exact=True).check()
    root.page.get_by_role("button", name="Create the link").click()

    other.page.goto(root.page.locator("#secret pre").inner_text())
    other.page.get_by_label("Password", exact=True).fill(PASSWORD)
    other.page.get_by_label("Password again").fill(PASSWORD)
    other.page.get_by_role("button", name="Save and sign in").click()
    other.page.get_by_role("link", name="Open the first card").click()
    other.press("a")
    assert robot.wait(card["id"], 10)["status"] == "approved"
    other.sees("Nothing waits for you")


@pytest.mark.parametrize("open_page", ["/", "/admin/people"])
def test_two_clicks_stop_everything_and_open_pages_hear_of_it(root, other, admins, open_page):
    other.share_session(admins["second"])
    with other.page.expect_request(lambda request: "wait=" in request.url):
        other.page.goto(other.url + open_page)
    root.page.goto(f"{root.url}/admin/agents")
    root.page.get_by_text("Stop switch", exact=True).click()
    root.page.get_by_role("button", name="Stop everything").click()

    expect(other.page.locator("#banners")).to_contain_text("A stop switch is on for everything.", timeout=AT_ONCE)
    assert root.page.url.endswith("/admin/agents")
    other.page.get_by_role("button", name="Resume").click()
    expect(root.page.locator("#banners .strip")).to_have_count(0, timeout=AT_ONCE)


def test_a_publish_waits_for_its_second_admin(root, other, admins, robot):
    root.page.goto(f"{root.url}/admin/proposals")
    root.page.get_by_role("button", name="Turn it on").click()
    other.share_session(admins["second"])
    other.page.goto(other.url)

    root.page.goto(f"{root.url}/matrix/draft/yaml")
    root.page.locator("main textarea").fill(matrix_with({"name": "no-purges", "tools": ["purge"], "route": "block"}))
    root.page.get_by_role("button", name="Save to the draft").click()
    root.page.goto(f"{root.url}/matrix/draft/review")
    expect(root.page.get_by_label("Publish without waiting for the backtest")).to_be_hidden()
    root.page.locator("#publish [name=note]").fill("Nobody purges")
    root.page.get_by_role("button", name="Propose to a second admin").click()
    root.sees("another admin must confirm it")
    card = robot.submit(plain_card("purge"))
    assert card["status"] == "requires_approval"

    other.page.get_by_role("link", name="1 change waits for a second admin").click(timeout=AT_ONCE)
    other.page.get_by_role("link", name="Publish a new version").click()
    other.sees("no-purges", "#difference")
    other.page.get_by_role("link", name="Review and confirm").click()
    other.sees("The matrix that root proposes")
    other.page.get_by_role("button", name="Confirm").click()
    other.sees("Confirmed", "#standing")
    assert robot.read(card["id"])["status"] == "blocked"
