"""Standing approvals and spot checks, through the services."""

from datetime import timedelta

import pytest
from django.utils import timezone

from admission.base.errors import Forbidden
from approvals.accounts import people
from approvals.cards import standing_approvals
from approvals.core import pauses
from approvals.models import Admission, StandingApproval, User
from tests.support.shop import codes
from tests.support.standing import MATRIX, Team, call


@pytest.fixture
def team(site):
    return Team(site)


def test_later_cards_are_approved_and_cite_it_until_its_uses_are_spent(team):
    first = team.give(uses=3)
    team.run(first)
    later = team.bot.submit(call())
    assert (later["status"], later["standing"], later["decisions"]) == ("approved", first["standing"], [])
    assert next(each for each in later["reasons"] if each["code"] == "standing_approval")["card"] == first["id"]
    spare, last = team.bot.submit(call()), team.bot.submit(call())
    team.run(later)
    team.run(last)
    assert team.bot.read(spare["id"])["status"] == team.bot.submit(call())["status"] == "requires_approval"
    assert [each.approvers for each in Admission.objects.filter(standing=first["standing"])] == [["ada"]] * 3


def test_only_the_revision_that_she_read_is_said_to_be_approved_by_her(team):
    first = team.give()
    assert "Approved by ada." in first["message"]
    assert "approved by ada" in str(team.ben.decide(first["id"], "approve", expect=409))
    for covered in (team.bot.submit(call()), team.bot.revise(first["id"], call() | {"intent": "Another story"})):
        refusal = team.ben.decide(covered["id"], "approve", expect=409)
        assert "nobody was asked to read this card. ada gave a standing approval" in covered["message"]
        assert "covered by the standing approval of ada" in refusal["detail"]
        assert "approved by" not in str([covered, refusal]).lower()
    standing_approvals.revoke(User.objects.get(username="ben"), first["standing"])
    assert "Approved by ben." in team.ben.decide(first["id"], "approve")["message"]


def test_a_card_that_was_already_waiting_stays_with_people(team):
    earlier = team.bot.submit(call())
    team.give()
    team.bot.preflight(earlier["id"], expect=409)
    assert team.bot.read(earlier["id"])["status"] == "requires_approval"


def test_a_card_that_waited_for_the_last_run_is_covered_once_that_is_reported(team):
    first = team.give()
    team.bot.preflight(first["id"])
    later = team.bot.submit(call())
    team.bot.report(first["id"])
    assert (later["status"], team.bot.read(later["id"])["status"]) == ("blocked", "approved")


@pytest.mark.parametrize(
    "other",
    [
        call(n=2),
        call() | {"unknowns": ["The load"]},
        call() | {"scope": {"targets": "db/b"}},
        call() | {"effect": "unknown"},
        call() | {"access": {"read_paths": "/etc"}},
        call() | {"execution": {"mode": "argv"}},
        call() | {"requested_by": "ada"},
    ],
)
def test_anything_new_goes_to_a_person(team, other):
    team.give()
    assert team.bot.submit(other)["status"] == "requires_approval"


def test_it_is_for_one_agent(team, site):
    team.give()
    assert site.agent("rival").submit(call())["status"] == "requires_approval"


def leave_and_come_back(team):
    ada = User.objects.get(username="ada")
    ada.groups.clear()
    people.add_user(None, "newcomer", "a long enough password")
    ada.groups.set(User.objects.get(username="ben").groups.all())


def report_unknown(team):
    card = team.bot.submit(call())
    team.run(card, "unknown")
    team.ben.decide(card["id"], "approve", expect=409)
    team.ben.post(f"cards/{card['id']}/observations", {"effect": "happened", "summary": "Looked"})


ENDINGS = {
    "revoked": lambda team: standing_approvals.revoke(
        User.objects.get(username="ben"), StandingApproval.objects.get().id
    ),
    "matrix_changed": lambda team: team.site.apply_matrix(MATRIX + "# Again"),
    "paused": lambda team: (pauses.pause(None, "Drill", agent="bot"), pauses.resume(None, agent="bot")),
    "rejected": lambda team: team.ben.decide(team.bot.submit(call())["id"], "stop", reason="No"),
    "held": report_unknown,
    "not_eligible": leave_and_come_back,
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_it_ends_early_with_its_unspent_cards(team, ending):
    unspent = [team.give(), team.bot.submit(call())]
    ENDINGS[ending](team)
    assert StandingApproval.objects.get().ending == ending
    for card in unspent:
        assert team.bot.read(card["id"])["status"] == "requires_approval"
        team.bot.preflight(card["id"], expect=409)
    assert team.bot.submit(call())["status"] == "requires_approval"
    assert team.ada.decide(unspent[0]["id"], "approve")["status"] == "approved"


def test_it_runs_out_with_its_unspent_cards(team, clock):
    team.give(lasts="10m")
    clock.advance("9m")
    later = team.bot.submit(call())
    clock.advance("1m")
    assert team.bot.preflight(later["id"], expect=409)["code"] == "approval_expired"
    assert team.bot.submit(call())["status"] == "requires_approval"


@pytest.mark.parametrize(
    ("card", "fields", "cause"),
    [
        (call(), {"standing": {"for": "2h", "uses": 2}}, "1h at most"),
        (call(), {"standing": {"for": "1h", "uses": 0}}, "1"),
        (call(), {"standing": {"for": "1h", "uses": 2, "use": 3}}, "not permitted"),
        (call(), {"args": {"n": 2}}, "An edit"),
        (call("pair"), {}, "several people"),
        (call("plain"), {}, "Not every rule"),
        (call() | {"effect": "external"}, {}, "one at a time"),
    ],
)
def test_it_is_refused_with_the_cause(team, card, fields, cause):
    card_id = team.bot.submit(card)["id"]
    fields = {"standing": {"for": "1h", "uses": 2}, "acknowledged": True} | fields
    assert cause in team.ada.decide(card_id, "approve", expect=400, **fields)["errors"][0]["detail"]
    assert team.bot.read(card_id)["status"] == "requires_approval"


def test_an_outsider_cannot_revoke_it(team, site):
    with pytest.raises(Forbidden):
        standing_approvals.revoke(site.add_user("oz", ["other"]), team.give()["standing"])


def test_a_drawn_action_stays_drawn_until_a_person_has_passed_it(team):
    def submit():
        card = team.bot.submit(call("sampled"))
        team.bot.withdraw(card["id"])
        return card

    drawn = next(card for card in (submit() for _ in range(60)) if card["status"] == "requires_approval")
    assert "spot_check" in codes(drawn)
    assert {submit()["status"] for _ in range(12)} == {"requires_approval"}
    checked = team.bot.submit(call("sampled"))
    team.run(team.ada.decide(checked["id"], "approve"))
    from_now = (team.bot.submit(call("sampled")) for _ in range(60))

    def is_automatic(card):
        team.run(card if card["status"] == "auto_candidate" else team.ada.decide(card["id"], "approve"))
        return card["status"] == "auto_candidate"

    assert any(map(is_automatic, from_now))


def test_being_away_escalates_the_cards_that_wait(team, clock):
    card = team.bot.submit(call())
    for name in ("ada", "ben"):
        assert team.bot.read(card["id"])["approvals_needed"][0]["reviewers"] == ["reviewers"]
        people.set_away(User.objects.get(username=name), timezone.now() + timedelta(days=1))
    assert team.bot.read(card["id"])["approvals_needed"][0]["reviewers"] == ["reviewers", "on-call"]
    assert "since everyone who was asked is away" in team.ada.http.get(f"/cards/{card['id']}").text
    clock.advance("1d")
    assert team.bot.submit(call(n=2))["approvals_needed"][0]["reviewers"] == ["reviewers"]
