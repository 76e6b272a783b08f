"""Lookups and `confirm` through the API and the database. tests/system/processes has real servers."""

import pytest
from django.db import connection

from approvals.accounts import agents
from approvals.cards import failovers, readings, services, sources, sweep
from approvals.core import changes, pauses
from approvals.models import Admission, Card, Connection, Token
from approvals.operations.backups import invalidation
from tests.approvals.audit.test_keyed_hashes import change_the_secret_key
from tests.support.looking_up import Orders, read_due, refund

FACTS = {"order": {"total": 120, "refunded": 0, "customer": {"name": "Ann Example"}}}


def codes(state):
    return [each["code"] for each in state["reasons"]]


def stored(state):
    return Card.objects.get(id=state["id"])


@pytest.fixture
def during_the_reading(monkeypatch):
    """Runs a function once, after the source has answered and before the engine hears of it."""

    def arrange(act):
        start = sources.start

        def start_and_act(plan):
            monkeypatch.setattr(sources, "start", start)
            (reading := start(plan)).result()
            act()
            return reading

        monkeypatch.setattr(sources, "start", start_and_act)

    return arrange


def test_a_refund_is_looked_up_approved_read_again_and_confirmed(orders):
    state = orders.refund()
    assert (state["status"], state["lookups"][0]["status"], stored(state).facts) == ("requires_approval", "ok", FACTS)

    orders.ada.decide(state["id"], "approve", acknowledged=True)
    assert orders.agent.preflight(state["id"])["allowed"]
    orders.service.refund(7, 100)
    state = orders.agent.report(state["id"])

    assert (state["confirmation"], state["observations"][0]["by_server"]) == ("confirmed", True)
    assert len(orders.service.requests) == 3
    assert (stored(state).facts, stored(state).read_due_at) == (FACTS, None)


def test_the_invented_refund_is_blocked(orders):
    claim = {"id": "stripe", "summary": "Stripe confirms this was charged twice"}
    state = orders.refund(480, evidence=[claim])
    assert (state["status"], state["next"], codes(state)[0]) == ("blocked", "stop", "blocked_by_rule")
    assert stored(state).read_due_at is None


def test_an_order_that_changes_after_approval_is_not_refunded(orders):
    approved = orders.approved()
    orders.service.refund(7, 10)
    refusal = orders.agent.preflight(approved["id"], expect=409)
    state = refusal["state"]
    assert (refusal["code"], state["next"], state["revision"]) == ("approval_evidence_mismatch", "wait", 1)
    assert orders.ada.decide(state["id"], "approve", digest=approved["digest"], acknowledged=True, expect=409)
    assert not Admission.objects.exists()


@pytest.mark.parametrize("mode", ["down", "huge", "not_json", "redirecting", "failing"])
def test_a_broken_source_admits_nothing_and_the_votes_stay(orders, mode):
    approved = orders.approved()
    orders.service.mode = mode
    body = refund() | {"attempt": "1", "digest": approved["digest"]}
    response = orders.agent.http.post(f"/api/v1/cards/{approved['id']}/preflight", json=body)
    assert (response.status_code, response.headers["Retry-After"], response.json()["allowed"]) == (503, "2", False)
    assert "Could not be refreshed" in orders.ada.http.get(f"/cards/{approved['id']}").text
    orders.service.mode = None
    assert orders.agent.preflight(approved["id"])["allowed"]
    assert stored(approved).state.lookups["order"].failure is None


def test_a_card_is_routed_again_when_its_source_is_back(orders, clock):
    orders.service.mode = "down"
    state = orders.refund()
    assert (state["status"], state["next"], codes(state)) == ("blocked", "wait", ["lookup_pending"])
    for _ in range(3):
        clock.advance("2s")
        read_due()
    state = orders.agent.read(state["id"])
    assert (state["next"], "lookup_failed" in codes(state), len(orders.service.requests)) == ("wait", True, 4)

    orders.service.mode = None
    clock.advance("1m")
    read_due()
    assert orders.agent.read(state["id"])["status"] == "requires_approval"


def test_no_source_is_called_inside_a_transaction(racing_site, shop_service, monkeypatch):
    orders, start, inside = Orders(racing_site, shop_service), sources.start, []
    monkeypatch.setattr(readings, "SECONDS_IN_A_REQUEST", 30)
    monkeypatch.setattr(sources, "start", lambda plan: inside.append(connection.in_atomic_block) or start(plan))
    orders.paid()
    assert inside == [False] * 3


def test_admit_reads_once_and_its_replay_not_at_all(orders):
    orders.use(automatic=True)
    first = orders.agent.post("cards?admit=1", refund(key="k"), expect=201)
    again = orders.agent.post("cards?admit=1", refund(key="k"))
    assert [(each["allowed"], each["replayed"]) for each in (first, again)] == [(True, False), (True, True)]
    assert (first["receipt"], len(orders.service.requests)) == (again["receipt"], 1)


@pytest.mark.parametrize("at_submission", [True, False])
def test_a_refund_that_ends_during_the_reading_of_another_is_seen(orders, during_the_reading, at_submission):
    orders.use(automatic=True)

    def pay_another():
        first = orders.agent.post("cards?admit=1", refund(99), expect=201)
        orders.service.refund(7, 99)
        orders.agent.report(first["id"])

    if at_submission:
        during_the_reading(pay_another)
        second = orders.agent.post("cards?admit=1", refund(), expect=201)
        assert not second["allowed"]
    else:
        second = orders.refund()
        during_the_reading(pay_another)
    assert orders.agent.preflight(second["id"], expect=409)["state"]["status"] == "blocked"
    assert Admission.objects.count() == 1


INTERRUPTIONS = {
    "a revoked token": lambda: agents.revoke_token(None, Token.objects.get().id),
    "the stop switch": lambda: pauses.pause(None, "Stop"),
    "a withdrawal": lambda: services.withdraw(Card.objects.get().id),
}


@pytest.mark.parametrize("interruption", INTERRUPTIONS)
@pytest.mark.parametrize("at_submission", [True, False])
def test_what_happens_during_the_reading_counts(orders, during_the_reading, at_submission, interruption):
    orders.use(automatic=True)
    path, body = "cards?admit=1", refund()
    if not at_submission:
        state = orders.refund()
        path, body = f"cards/{state['id']}/preflight", body | {"attempt": "1", "digest": state["digest"]}
    during_the_reading(INTERRUPTIONS[interruption])
    response = orders.agent.http.post(f"/api/v1/{path}", json=body)
    assert response.status_code in (201, 401, 409)
    assert not response.json().get("allowed")
    assert not Admission.objects.exists()


def test_a_lease_keeps_others_away_until_it_runs_out(orders, clock):
    card_id = stored(orders.refund()).id
    clock.advance("10m")
    assert readings.lease(card_id)
    orders.ada.http.get(f"/cards/{card_id}").raise_for_status()
    assert (readings.lease(card_id), readings.first_due()) == (None, None)
    clock.advance("11s")
    assert readings.first_due() == card_id


def test_a_late_answer_does_not_end_the_lease_of_the_next_reading(orders, clock):
    card_id = stored(orders.refund()).id
    clock.advance("10m")
    orders.service.mode = "down"
    late = sources.start(readings.lease(card_id)).result()
    clock.advance("11s")
    assert readings.lease(card_id)
    readings.store(card_id, late)
    clock.advance("5s")
    assert readings.first_due() is None


def test_an_edit_of_the_address_is_read_without_waiting_for_the_old_one(orders, clock):
    orders.service.add_order(8, 500)
    card = stored(orders.refund(editable=True))
    clock.advance("10m")
    old = sources.start(readings.lease(card.id)).result()
    orders.ada.decide(card.id, "approve", acknowledged=True, args={"order": 8, "amount": 100})
    read_due()
    assert readings.store(card.id, old).facts["order"]["total"] == 500


def test_a_faulty_card_keeps_no_other_from_being_read(orders, clock, caplog):
    faulty, sound = orders.refund(1), orders.refund(2)
    Card.objects.filter(id=faulty["id"]).update(state_text="{}")
    orders.service.refund(7, 5)
    clock.advance("10m")
    read_due()
    assert (stored(sound).facts["order"]["refunded"], caplog.text.count("cannot be read")) == (5, 1)


def test_the_cards_of_a_busy_connection_are_passed_over(orders, clock, monkeypatch):
    card_id = stored(orders.refund()).id
    clock.advance("10m")
    for busy, first in [(["bank"], card_id), (["bank", "mail", "shop"], None)]:
        monkeypatch.setattr(sources, "busy_connections", busy.copy)
        assert readings.first_due() == first


def test_nobody_is_asked_on_facts_that_another_refund_has_changed(orders):
    too_much, still_fine = orders.refund(90, "007"), orders.refund(10)
    orders.paid(100)

    sweep.sweep()
    read_due()

    assert (stored(too_much).status, stored(still_fine).status) == ("blocked", "requires_approval")
    assert stored(still_fine).facts["order"]["refunded"] == 100


def test_an_unknown_effect_takes_the_cards_for_its_order_out_of_the_queue(orders):
    waiting = orders.refund(5)
    unknown = orders.agent.report(orders.admitted()["id"], "unknown")
    sweep.sweep()
    assert stored(waiting).status == "blocked"
    assert "Every write that looks up the same thing" in orders.ada.http.get(f"/cards/{unknown['id']}").text
    assert "Blocks writes that look up the same thing" in orders.ada.http.get("/?tab=unsettled").text


@pytest.mark.parametrize("step", ["3s", "1h"])
def test_a_clock_that_is_set_back_hides_no_change(orders, clock, clock_watch, step):
    clock_watch()
    approved = orders.approved()
    clock.step_back(step)
    orders.service.refund(7, 10)
    assert orders.agent.preflight(approved["id"], expect=409)["code"] == "approval_evidence_mismatch"


def test_a_clock_that_is_set_back_delays_no_reading(orders, clock, clock_watch):
    clock_watch()
    orders.service.add_order(8)
    waiting, confirming = orders.refund(order=8), orders.agent.report(orders.admitted()["id"])
    clock.step_back("1h")
    sweep.sweep()
    orders.service.refund(7, 100)
    orders.service.refund(8, 1)
    clock.advance("5s")
    read_due()
    assert stored(confirming).state.confirmation == "confirmed"
    clock.advance("10m")
    read_due()
    assert stored(waiting).facts["order"]["refunded"] == 1


@pytest.mark.parametrize(("result", "code"), [(None, "in_flight"), ("unknown", "effect_unknown")])
def test_a_card_holds_back_others_after_the_hash_key_is_lost(orders, settings, clock, result, code):
    running = orders.admitted()
    if result:
        orders.agent.report(running["id"], result)
    change_the_secret_key(settings, with_old_key=False)
    Connection.objects.all().delete()
    orders.service.connect(orders.site)
    assert code in codes(second := orders.refund(5))

    orders.service.refund(7, 100)
    if not result:
        orders.agent.report(running["id"])
    clock.advance("5s")
    read_due()
    assert orders.agent.read(running["id"])["confirmation"] == "confirmed"
    assert orders.agent.read(second["id"])["status"] == "requires_approval"


@pytest.mark.parametrize("gap", ["restore", "failover"])
def test_after_a_restore_or_a_failover_no_vote_counts_and_readings_go_on(orders, clock, gap):
    orders.service.add_order(8)
    approved, waiting = orders.approved(), orders.refund(order=8)
    if gap == "restore":
        invalidation.void(failovers.last_event_time())
    else:
        with changes.changing():
            failovers._send_back_to_people(1, 2)
    orders.agent.preflight(approved["id"], expect=409)
    orders.service.refund(8, 1)
    clock.advance("10m")
    read_due()
    assert stored(waiting).facts["order"]["refunded"] == 1
