"""Standing approvals and spot checks, as a reviewer meets them."""

import csv
import io
from datetime import timedelta

import pytest
from django.utils import timezone

from admission.admin.changes import SetRole
from admission.routing.standing_approvals import Ending
from approvals.accounts import people
from approvals.display.wording import labels
from approvals.models import StandingApproval, User
from approvals.operations import admin_changes
from tests.approvals.web.reading import Page, open_card, visit
from tests.support.standing import MATRIX, Team, call


@pytest.fixture
def team(site):
    return Team(site)


def revoke(person, standing_id):
    return Page(person, person.http.post("/standing", data={"revoke": standing_id}, follow_redirects=True))


def test_it_is_offered_only_where_it_is_allowed(team):
    page = open_card(team.ada, team.bot.submit(call()))
    assert [each.attributes["value"] for each in page.root.part("approve-lasts")] == ["15m", "1h"]
    assert "open" not in page.root.part("again").attributes
    for body in (call("pair"), call("other"), call(n=2) | {"effect": "external"}):
        page = open_card(team.ada, team.bot.submit(body))
        assert page.root.part("again") is None
        assert page.decide("approve", acknowledged="on", again="on", uses="5", lasts="1h").status == 400
    assert not StandingApproval.objects.exists()


def test_only_its_own_button_gives_one(team):
    once, again = team.bot.submit(call()), team.bot.submit(call(n=2))
    open_card(team.ada, once).decide("approve", uses="20", lasts="1h")
    assert (team.bot.read(once["id"])["status"], StandingApproval.objects.count()) == ("approved", 0)
    page = open_card(team.ada, again)
    for uses, lasts, cause in [("", "1h", "how many runs"), ("0", "1h", "from 1 to"), ("5", "2h", "1h at most")]:
        refused = page.decide("approve", again="on", uses=uses, lasts=lasts)
        assert (refused.status, cause in refused) == (400, True)
    page.decide("approve", again="on", uses=" 20 ", lasts="15m")
    page = open_card(team.ada, again)
    assert "ada gave a standing approval on this card" in page["standing-approval"]
    assert "up to 20 runs within 15m" in page["timeline"]


def test_a_covered_card_never_looks_read(team):
    first = team.give()
    team.run(first)
    later = team.bot.submit(call())
    waiting = open_card(team.ben, later)
    assert "Standing approval" in waiting[f"item-{later['id']}"]
    team.run(later)
    ran = open_card(team.ben, later)
    for page in (waiting, ran):
        assert "Covered by ada's standing approval" in page["standing-approval"]
        assert "Covered by ada's standing approval" in page["timeline"]
        assert "ada approved" not in page["why"] + page["timeline"]
        assert "Approved by ada" not in page["card"]
        assert "Put before people" not in page["timeline"]
    assert "In advance by ada's standing approval" in ran["stages"]
    assert "Yes by ada" in open_card(team.ben, first)["stages"]


def test_a_later_revision_of_its_own_card_is_covered_too(team):
    card = team.give()
    team.bot.revise(card["id"], call() | {"intent": "Another story"})
    assert "Nobody was asked to read this revision" in open_card(team.ben, card)["standing-approval"]


def test_history_and_its_exports_tell_covered_from_approved(team):
    first = team.give()
    team.run(first)
    later = team.bot.submit(call())
    team.run(later, "unknown")
    team.ben.decide(later["id"], "take_over", reason="I will look")
    rows = [each for each in visit(team.ben, "/history").root.part("found") if each.tag == "li"]
    assert ["Covered by ada's" in each.text for each in rows].count(True) == 1
    records = {each["id"]: each["covered_by"] for each in team.ben.http.get("/history?export=json").json()}
    assert records == {
        first["id"]: None,
        later["id"]: {"standing": first["standing"], "by": "ada", "card": first["id"]},
    }
    table = csv.DictReader(io.StringIO(team.ben.http.get("/history?export=csv").text.lstrip("\ufeff"), newline=""))
    found = {each["id"]: (each["decided_by"], each["covered_by"]) for each in table}
    assert found == {first["id"]: ("ada", ""), later["id"]: ("ben", "ada")}


def test_the_list_shows_uses_and_revokes(team):
    first = team.give()
    team.run(first)
    later = team.bot.submit(call())
    listed = visit(team.ben, "/standing")["in-force"]
    assert all(words in listed for words in ("build", "bot", "n 1", "Given by ada", "1 of 20 used", "left", "Revoke"))
    page = revoke(team.ben, first["standing"])
    assert ("build" in page["in-force"], "Revoked by ben" in page["ended"]) == (False, True)
    assert "already ended" in revoke(team.ben, first["standing"])
    timeline = open_card(team.ada, later)["timeline"]
    assert ("ben revoked the standing approval" in timeline, "Put before people" in timeline) == (True, True)


def test_ended_ones_say_why_for_a_week(team, clock):
    team.run(team.give(uses=1))
    team.give(call(n=2), lasts="1m")
    clock.advance("2m")
    ended = visit(team.ada, "/standing")["ended"]
    assert ended.index("Its time ran out") < ended.index("All its uses are spent")
    clock.advance("8d")
    assert visit(team.site.person("cy"), "/standing").root.part("ended") is None
    assert len({labels.ending(each) for each in Ending}) == len(Ending)


def test_the_list_names_the_approved_action_after_its_card_is_revised(team):
    team.bot.revise(team.give()["id"], call("look", n=2))
    listed = visit(team.ada, "/standing")["in-force"]
    assert ("build" in listed, "n 1" in listed, "look" in listed) == (True, True, False)


def test_auditors_only_read_and_strangers_see_nothing(team, site):
    standing_id = team.give()["standing"]
    site.add_user("kim", groups=())
    auditor, stranger = site.person("aud"), site.person("kim")
    admin_changes.submit(None, SetRole(username="aud", role="auditor"))
    listed = visit(auditor, "/standing")["in-force"]
    assert ("build" in listed, "Revoke" in listed) == (True, False)
    assert "build" not in visit(stranger, "/standing")["in-force"]
    assert [revoke(each, standing_id).status for each in (auditor, stranger)] == [403, 403]
    assert [revoke(team.ada, name).status for name in ("", "nothing", "a\0b")] == [404] * 3
    assert StandingApproval.objects.get().ended_at is None


def test_the_activity_page_tells_of_endings_and_absences(team, site):
    team.run(team.give(uses=1))
    for until in (timezone.now() + timedelta(days=2), None):
        people.set_away(User.objects.get(username="ben"), until)
    activity = visit(site.person("root", admin=True), "/admin/activity?about=installation").root.part("activity")
    back, away, ended = [each.text for each in activity if each.tag == "li" and "Added" not in each.text][:3]
    assert ("No longer away" in back, "Away until" in away) == (True, True)
    assert ("All its uses are spent" in ended, "Command line" in ended) == (True, False)


def test_a_spot_check_says_so(team, site):
    site.apply_matrix(MATRIX.replace("sample: 0.5", "sample: 1"))
    card = team.bot.submit(call("sampled"))
    page = open_card(team.ada, card)
    assert "Rule sampled lets cards like this run without a person, but picks 100%" in page["spot-check"]
    assert "Spot check" in page[f"item-{card['id']}"]
    assert "No rule lets this run" not in page
