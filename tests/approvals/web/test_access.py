import uuid

from django.apps import apps

from approvals.accounts import people
from approvals.core import pauses
from approvals.models import Agent, User
from tests.approvals.web.reading import Page, open_card, visit
from tests.support.callers import PASSWORD
from tests.support.cards import plain_card


def send(http, path, **typed):
    token = Page(None, http.get(path)).root.hidden_fields["csrfmiddlewaretoken"]
    return Page(None, http.post(path, data={"csrfmiddlewaretoken": token} | typed, follow_redirects=True))


def test_a_stranger_is_sent_to_sign_in(site):
    for path in ["/", "/matrix", "/start", f"/cards/{uuid.UUID(int=1)}"]:
        assert site.anonymous().get(path).headers["location"] == f"/accounts/login/?next={path}"


def test_an_agents_token_opens_no_page_and_decides_nothing(robot):
    card = robot.submit(plain_card())
    sent = {"decision": "approve", "digest": card["digest"], "acknowledged": "on"}
    assert robot.http.post(f"/cards/{card['id']}", data=sent).headers["location"].startswith("/accounts/login/")
    assert robot.http.get("/live").status_code == 401
    assert robot.read(card["id"])["status"] == "requires_approval"


def test_a_decision_needs_the_csrf_token(ada, robot):
    card = robot.submit(plain_card())
    del ada.http.headers["X-CSRFToken"]
    assert open_card(ada, card).decide("approve", acknowledged="on", csrfmiddlewaretoken="").status == 403
    assert robot.read(card["id"])["status"] == "requires_approval"


def test_sign_up_is_closed(site):
    assert site.anonymous().get("/accounts/signup/").status_code == 404


def test_a_wrong_password_keeps_the_name(site):
    site.add_user("ada")
    page = send(site.anonymous(), "/accounts/login/", login="ada", password="wrong")
    assert "not correct" in page
    assert page.root.part("id_login").attributes["value"] == "ada"


def test_changing_the_password_and_signing_out(site, ada):
    del ada.http.headers["X-CSRFToken"]
    new = "another long password"
    changed = send(ada.http, "/accounts/password/change/", oldpassword=PASSWORD, password1=new, password2=new)
    assert "Password successfully changed" in changed
    assert send(ada.http, "/accounts/logout/").path == "/accounts/login/"
    assert send(ada.http, "/accounts/login/", login=" Ada ", password=new).path == "/"


def test_the_set_up_link_creates_one_admin_and_signs_them_in(site):
    link = f"/setup/?token={people.invite_first_admin()}"
    page = send(site.anonymous(), link, username=" Ada ", password=PASSWORD, password_again=PASSWORD)
    assert "Run the example" in page
    assert list(User.objects.values_list("username", "role", "groups__name")) == [("ada", "admin", "reviewers")]
    again = site.anonymous().get(link)
    assert (again.status_code, "already has an admin" in again.text) == (403, True)


def test_a_slip_in_set_up_is_named_and_does_not_spend_the_link(site):
    link = f"/setup/?token={people.invite_first_admin()}"
    for username, password, again, cause in [
        ("ada lovelace", PASSWORD, PASSWORD, "letters, digits"),
        ("ada", "short", "short", "too short"),
        ("ada", PASSWORD, PASSWORD + "x", "passwords differ"),
        ("a\0", PASSWORD, PASSWORD, "Null characters"),
    ]:
        page = send(site.anonymous(), link, username=username, password=password, password_again=again)
        assert cause in page
        assert page.root.part("id_username").attributes["value"] == username
        assert site.anonymous().get(link).status_code == 200


def test_set_up_needs_the_printed_token(site):
    people.invite_first_admin()
    for query in ["", "?token=wrong", "?token=%00%ff"]:
        assert site.anonymous().get(f"/setup/{query}").status_code == 403


def test_get_and_head_change_nothing(site, ada, robot):
    card = robot.submit(plain_card())
    link = f"/setup/?token={people.invite_first_admin()}"
    decide = f"/cards/{card['id']}?decision=approve&acknowledged=on&digest={card['digest']}"

    def everything():
        return [list(model.objects.values()) for model in apps.get_app_config("approvals").get_models()]

    before = everything()
    for path in (link, "/accounts/logout/", decide, "/", "/matrix", "/live"):
        assert [ada.http.get(path).status_code, ada.http.head(path).status_code] == [200, 200]
    assert everything() == before


def test_a_card_of_other_groups_shows_nothing_of_itself(site, robot):
    card = robot.submit(plain_card("payroll.raise"))
    outsider = site.person("sam", groups=["sales"])
    page = open_card(outsider, card)
    assert (page.status, "This card is not yours" in page) == (403, True)
    update = outsider.http.get("/live", params={"card": card["id"], "tab": "waiting"})
    assert "payroll" not in page.response.text + update.text
    assert "Submitted" not in update.text
    assert visit(outsider, f"/cards/{uuid.uuid4()}").status == 404


def test_an_admin_sees_every_card_and_has_no_bypass(site, robot):
    page = open_card(site.person("root", groups=[], admin=True), robot.submit(plain_card()))
    assert page.offered == {}
    assert page["why-not"] == "Only members of reviewers can decide on this card."


def test_only_an_admin_gets_tokens(site, ada):
    assert "Nothing waits for you" in visit(ada)
    assert ada.http.post("/start", data={"name": "mine"}).status_code == 403
    assert site.person("root", admin=True).http.get("/start?example=1&name=mine").status_code == 200
    assert not Agent.objects.exists()


def test_each_run_of_the_example_gets_an_agent_and_a_taken_name_is_refused(site):
    root = site.person("root", admin=True)
    for _ in range(2):
        assert "-m secondkey_client.example" in root.http.post("/start", data={"example": "1"}).text
    page = Page(root, root.http.post("/start", data={"name": "Example"}))
    assert "already an agent named 'Example'" in page
    assert sorted(Agent.objects.values_list("name", flat=True)) == ["example", "example-2"]


def test_a_stop_switch_is_shown(ada):
    pauses.pause(None, "Incident <42>", environment="production")
    for path in ["/", "/matrix"]:
        shown = visit(ada, path)["banners"]
        assert shown.startswith("A stop switch is on for the environment production.")
        assert shown.endswith("Incident <42>")
