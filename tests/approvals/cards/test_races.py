"""Threads with connections of their own, released together."""

import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from django.db import connection
from django.utils import timezone

from approvals.cards import standing_approvals, sweep
from approvals.core import pauses
from approvals.models import Admission, Card, Decision, Event, User
from tests.support.shop import MATRIX, note, refund
from tests.support.standing import Team, call

ROUNDS = 3


@pytest.fixture
def shop(racing_shop):
    return racing_shop


def together(*calls):
    start = threading.Barrier(len(calls))

    def run(call):
        try:
            connection.ensure_connection()
            start.wait(30)
            return call()
        finally:
            connection.close()

    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(run, calls))


def post(caller, path, body):
    return partial(caller.http.post, f"/api/v1/{path}", json=body)


def preflight(caller, card_id, attempt="1", environment="production"):
    state = caller.read(card_id)
    body = {"attempt": attempt, "digest": state["digest"], "environment": environment}
    return post(caller, f"cards/{card_id}/preflight", body | {"action": state["card"]["action"]})


def decision(person, card_id, verdict):
    body = {"decision": verdict, "digest": person.read(card_id)["digest"], "reason": "Why", "acknowledged": True}
    return post(person, f"cards/{card_id}/decisions", body)


def statuses(responses):
    return Counter(response.status_code for response in responses)


def allowed(responses):
    return sum(response.json().get("allowed", False) for response in responses)


def test_ten_preflights_of_one_approval_admit_one(shop):
    card_id = shop.approved()
    answers = together(*(preflight(shop.bot, card_id, f"worker-{number}") for number in range(10)))
    assert Counter(answer.json().get("code") for answer in answers) == {None: 1, "already_admitted": 9}
    [winner] = [answer.json() for answer in answers if answer.json()["allowed"]]
    assert Admission.objects.get().attempt == winner["admission"]["attempt"]


def test_ten_submissions_of_one_key_make_one_card(shop):
    answers = together(*[post(shop.bot, "cards", refund(key="ticket-1"))] * 10)
    assert statuses(answers) == {201: 1, 200: 9}
    assert {answer.json()["id"] for answer in answers} == {str(Card.objects.get().id)}


def test_approve_against_reject_has_one_winner(shop):
    ben = shop.site.person("ben")
    for order in range(ROUNDS):
        card_id = shop.waiting(refund(order=order))
        yes, no = together(decision(shop.ada, card_id, "approve"), decision(ben, card_id, "reject"))
        assert statuses([yes, no]) == {200: 1, 409: 1}
        assert shop.status(card_id) == ("approved" if yes.is_success else "rejected")
        assert ("ada" in no.json()["detail"]) if yes.is_success else ("ben" in yes.json()["detail"])
        assert Decision.objects.filter(card=card_id).count() == 1


def test_approve_against_revise_never_approves_the_new_revision(shop):
    for order in range(ROUNDS):
        card_id = shop.waiting(refund(100, order))
        revise = post(shop.bot, f"cards/{card_id}/revisions", refund(499, order))
        vote, revised = together(decision(shop.ada, card_id, "approve"), revise)
        assert revised.status_code == 201
        assert vote.is_success or vote.json()["code"] == "card_changed"
        assert shop.bot.preflight(card_id, expect=409)["state"]["status"] == "requires_approval"


def test_approve_against_expiry_never_outlives_the_deadline(shop, clock):
    def expire():
        clock.advance("61s")
        sweep.sweep()

    for order in range(ROUNDS):
        card_id = shop.waiting(refund(order=order, expires_in="60s"))
        deadline = Card.objects.get(id=card_id).expires_at
        vote, _swept = together(decision(shop.ada, card_id, "approve"), expire)
        assert [each.at < deadline for each in Decision.objects.filter(card=card_id)] == [True] * vote.is_success
        assert shop.bot.preflight(card_id, expect=409)["state"]["status"] == "expired"
        assert shop.event_types(card_id).count("expired") == 1


def test_two_votes_at_once_complete_a_quorum(shop):
    people = [shop.site.person(name, ["finance"]) for name in ("fay", "gus")]
    card_id = shop.waiting(refund(900))
    assert statuses(together(*(decision(person, card_id, "approve") for person in people * 2))) == {200: 2, 409: 2}
    assert shop.status(card_id) == "approved"


def test_of_ten_cards_for_one_action_only_one_takes_flight(shop):
    card_ids = [shop.waiting(note()) for _ in range(10)]
    answers = together(*(preflight(shop.bot, card_id) for card_id in card_ids))
    assert Counter(answer.json().get("code") for answer in answers) == {None: 1, "in_flight": 9}


def test_racing_preflights_keep_a_rules_limit(shop):
    shop.site.apply_matrix(MATRIX.replace("route: auto", "route: auto, limit: {count: 3, per: 1h}"))
    card_ids = [shop.waiting(note(order=order)) for order in range(10)]
    assert statuses(together(*(preflight(shop.bot, card_id) for card_id in card_ids))) == {200: 3, 409: 7}


def test_racing_submissions_keep_the_limit_of_open_cards(shop, settings):
    settings.MAX_OPEN_CARDS = 4
    answers = together(*(post(shop.bot, "cards", refund(order=order)) for order in range(10)))
    assert statuses(answers) == {201: 4, 429: 6}


def test_of_ten_submissions_of_one_key_and_many_attempts_one_is_allowed(shop):
    body = note(key="ticket-1")
    answers = together(*(post(shop.bot, f"cards?admit={number}", body) for number in range(10)))
    assert (statuses(answers), allowed(answers), Admission.objects.count()) == ({201: 1, 200: 9}, 1, 1)


def test_of_ten_submissions_of_one_writing_action_one_is_allowed(shop):
    answers = together(*[post(shop.bot, "cards?admit=1", note())] * 10)
    assert Counter(answer.json()["status"] for answer in answers) == {"admitted": 1, "blocked": 9}


def test_racing_submissions_that_ask_for_admission_keep_both_limits(shop, settings):
    shop.site.apply_matrix(MATRIX.replace("route: auto", "route: auto, limit: {count: 3, per: 1h}"))
    settings.MAX_OPEN_CARDS = 4
    answers = together(*(post(shop.bot, "cards?admit=1", note(order=order)) for order in range(10)))
    assert (statuses(answers), allowed(answers), Admission.objects.count()) == ({201: 7, 429: 3}, 3, 3)


def test_racing_submissions_share_a_standing_approvals_uses_and_do_not_deadlock_with_its_end(racing_site, settings):
    """Near the limit of open cards, each takes both the action's lock and the agent's."""
    team, settings.MAX_OPEN_CARDS = Team(racing_site), 100
    team.give(call("look"), uses=3)
    assert allowed(together(*[post(team.bot, "cards?admit=1", call("look"))] * 6)) == 3
    for n in range(ROUNDS):
        body = call("build", n) | {"scope": {"targets": f"db/{n}"}}
        team.give(body)
        ends_it = post(team.bot, "cards", body | {"prior_effect": "unknown"})
        assert statuses(together(ends_it, *[post(team.bot, "cards?admit=1", body)] * 3)) == {201: 4}


def test_nothing_is_admitted_after_a_pause_has_returned(shop):
    def pause():
        pauses.pause(None, "Incident")
        return Admission.objects.count()

    preflights = [preflight(shop.bot, shop.waiting(note(order=order))) for order in range(4)]
    submissions = [post(shop.bot, "cards?admit=1", note(order=order)) for order in range(4, 8)]
    admitted_by_then, *answers = together(pause, *preflights, *submissions)
    assert allowed(answers) == admitted_by_then == Admission.objects.count()


def test_sweeps_that_run_together_fire_each_step_once(shop, clock):
    for order in range(5):
        shop.waiting(refund(900, order))
    clock.advance("61m")
    together(*[sweep.sweep] * 4)
    by_timers = Event.objects.filter(actor_kind="system", card__isnull=False).exclude(type="routed")
    fired = Counter(by_timers.values_list("type", flat=True))
    assert fired == {"reminded": 5, "escalated": 5}
    assert not Card.objects.filter(due_at__lte=timezone.now()).exists()


def test_ten_cards_under_a_standing_approval_share_its_three_uses(racing_site):
    team = Team(racing_site)
    cards = [team.give(call("look"), uses=3), *(team.bot.submit(call("look")) for _ in range(9))]
    assert {each["status"] for each in cards} == {"approved"}
    answers = together(*(preflight(team.bot, each["id"], environment="default") for each in cards))
    assert (statuses(answers), Admission.objects.count()) == ({200: 3, 409: 7}, 3)


@pytest.mark.parametrize("ending", ["stop", "revoke"])
def test_nothing_is_admitted_after_a_standing_approval_has_ended(racing_site, ending):
    team = Team(racing_site)
    for n in range(ROUNDS):
        first, *later = [team.give(call("look", n)), *(team.bot.submit(call("look", n)) for _ in range(4))]
        end = partial(standing_approvals.revoke, User.objects.get(username="ben"), first["standing"])
        end = decision(team.ben, first["id"], "stop") if ending == "stop" else end
        _ended, *answers = together(end, *(preflight(team.bot, each["id"], environment="default") for each in later))
        assert set(statuses(answers)) <= {200, 409}
        ended = Event.objects.get(type="standing_ended", data__standing=first["standing"])
        assert not Event.objects.filter(type="admitted", id__gt=ended.id).exists()
