"""The client against a real server. `on_state` stands in for the reviewer's timing."""

import secrets
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from queue import Queue

import pytest
import secondkey_client as client
from secondkey_client import Secondkey

from tests.client.attempts import refusal, run
from tests.support.process import TIMEOUT_SECONDS, wait_until


@pytest.fixture(scope="module")
def ada(starter_server):
    return starter_server.person("ada")


@pytest.fixture
def robot(starter_server):
    return starter_server.agent(f"robot-{secrets.token_hex(4)}")


@pytest.fixture
def sk(starter_server, robot):
    return Secondkey(starter_server.url, robot.token)


@pytest.fixture
def note():
    """Arguments that repeat no other test's."""
    return {"text": secrets.token_hex(8)}


def approve(person, card_id):
    person.decide(card_id, "approve", acknowledged=True)


def approving(person):
    return lambda card: card.status == "requires_approval" and approve(person, card.id)


def deciding(person, decision, **fields):
    return lambda card: card.status == "requires_approval" and person.decide(card.id, decision, **fields)


def event_types(robot, card_id):
    return [event["type"] for event in robot.events(card_id)]


def stock(version="1", **fields):
    return [{"id": "stock", "summary": f"Stock as of version {version}", "version": version} | fields]


def test_the_shortest_call_waits_for_a_person_then_runs_and_reports(starter_server, robot, ada):
    def agent():
        with Secondkey(starter_server.url, robot.token).action("notes.write", {"text": "Hello"}):
            return "ran"

    with ThreadPoolExecutor() as pool:
        running = pool.submit(agent)
        [card] = wait_until(lambda: robot.get("cards")["results"], "the card")
        assert not running.done()
        approve(ada, card["id"])
        assert running.result(TIMEOUT_SECONDS) == "ran"
    assert robot.read(card["id"])["outcome"]["result"] == "succeeded"


def test_a_long_integer_reaches_the_reviewer_and_the_body_whole(sk, ada):
    admitted = run(sk.action("orders.close", {"order": 9007199254740993}, on_state=approving(ada)))
    assert admitted.args == ada.read(admitted.state.id)["card"]["action"]["args"] == {"order": 9007199254740993}


@pytest.mark.parametrize(
    ("decision", "kind"), [("reject", client.Rejected), ("stop", client.Stopped), ("take_over", client.TakenOver)]
)
def test_a_persons_no_reaches_the_model_with_its_reason(sk, ada, note, decision, kind):
    error = refusal(sk.action("notes.write", note, on_state=deciding(ada, decision, reason="Not on a Friday")), kind)
    assert "Not on a Friday" in str(error)
    assert error.state.url in str(error)


def test_silence_ends_as_expired(sk, note):
    assert refusal(sk.action("notes.write", note, expires_in=1), client.Expired).code == "timed_out"


def test_a_timeout_withdraws_the_card(sk, robot, note):
    error = refusal(sk.action("notes.write", note, timeout=0), client.TimedOut)
    assert robot.read(error.state.id)["status"] == "withdrawn"


def test_a_card_withdrawn_elsewhere_ends_the_wait(sk, robot, note):
    def withdraw(card):
        robot.withdraw(card.id)

    refusal(sk.action("notes.write", note, on_state=withdraw), client.Withdrawn)


def test_an_environment_that_is_not_granted_blocks(sk):
    assert refusal(sk.action("notes.write", environment="production"), client.Blocked).code == "environment_not_allowed"


def test_a_wrong_token_and_a_bad_card_are_named(starter_server, sk):
    refusal(Secondkey(starter_server.url, "not-a-token").action("notes.write"), client.Unauthorized)
    assert "unknowns" in str(refusal(sk.action("notes.write", unknwons=["Why"]), client.InvalidRequest))
    assert "limit" in str(refusal(sk.action("notes.write", {"text": "x" * 8_000_000}), client.InvalidRequest))


def test_one_key_runs_once(sk, ada, note):
    run(sk.action("notes.write", note, key="call-1", on_state=approving(ada)))
    assert "succeeded" in str(refusal(sk.action("notes.write", note, key="call-1"), client.AlreadyAdmitted))
    assert refusal(sk.action("notes.delete", note, key="call-1"), client.InvalidRequest).code == "key_reused"


def test_an_approval_of_a_changed_action_does_not_admit_ours(sk, robot, ada, note):
    def swap(card):
        if card.status == "requires_approval":
            robot.revise(card.id, {"action": {"tool": "notes.delete", "args": note}})
            approve(ada, card.id)

    error = refusal(sk.action("notes.write", note, on_state=swap), client.CardChanged)
    assert error.code == "approval_scope_mismatch"


def test_a_pause_stops_an_approved_action(starter_server, ada, note):
    robot = starter_server.agent("paused-robot")

    def approve_then_pause(card):
        if card.status == "requires_approval":
            approve(ada, card.id)
        else:
            starter_server.command("pause", "--agent=paused-robot", "--reason=Incident")

    action = Secondkey(starter_server.url, robot.token).action("notes.write", note, on_state=approve_then_pause)
    assert "Incident" in str(refusal(action, client.Paused))


def test_an_unknown_effect_blocks_a_retry_until_the_agent_has_looked(sk, robot, ada, note):
    with pytest.raises(TimeoutError), sk.action("notes.write", note, on_state=approving(ada)) as first:
        raise TimeoutError
    blocked = refusal(sk.action("notes.write", note), client.EffectUnknown)
    assert first.state.id in str(blocked)
    assert robot.read(blocked.state.id)["status"] == "withdrawn"

    sk.observe(first.state.id, "not_happened", "No such note", [{"id": "notes", "summary": "The list is empty"}])
    assert run(sk.action("notes.write", note, on_state=approving(ada))).state.data["outcome"]["result"] == "succeeded"


def test_evidence_requests_are_answered_by_revising(sk, ada, note):
    def review(card):
        if card.status == "requires_approval" and card.data["revision"] == 1:
            ada.decide(card.id, "request_evidence", items=["The logs", "The invoice"])
        else:
            approving(ada)(card)

    def revise(card):
        assert card.requests == {"r1": "The logs", "r2": "The invoice"}
        return {"evidence": [{"id": "logs", "summary": "Quiet", "answers": ["r1"]}], "unavailable": {"r2": "Lost"}}

    admitted = run(sk.action("notes.write", note, read_evidence=stock, revise=revise, on_state=review))
    assert [item["id"] for item in admitted.state.data["card"]["evidence"]] == ["stock", "logs"]


@pytest.mark.parametrize("revise", [None, lambda card: None, lambda card: {"intent": "No answer at all"}])
def test_an_unanswered_request_is_raised_and_the_card_kept(sk, robot, ada, note, revise):
    ask = deciding(ada, "request_evidence", items=["The logs"])
    error = refusal(sk.action("notes.write", note, revise=revise, on_state=ask), client.EvidenceNeeded)
    assert "The logs" in str(error)
    assert robot.read(error.state.id)["status"] == "needs_evidence"


def test_a_callback_that_raises_withdraws_the_card(sk, robot, ada, note):
    ask = deciding(ada, "request_evidence", items=["The logs"])
    refusal(sk.action("notes.write", note, revise=lambda card: 1 / 0, on_state=ask), ZeroDivisionError)
    assert [card["status"] for card in robot.get("cards")["results"]] == ["withdrawn"]


def test_a_slow_reviewer_can_approve_the_page_they_opened(sk, robot, ada, note):
    states = Queue()
    action = sk.action("notes.write", note, read_evidence=lambda: stock(max_age=2), on_state=states.put, timeout=30)
    with ThreadPoolExecutor() as pool:
        running = pool.submit(run, action)
        opened = states.get(timeout=TIMEOUT_SECONDS)
        wait_until(lambda: robot.read(opened.id)["revision"] >= 3, "two refreshes", timeout=20, interval=0.1)
        ada.decide(opened.id, "approve", acknowledged=True, digest=opened.data["digest"])
        assert running.result(TIMEOUT_SECONDS).state.data["digest"] == opened.data["digest"]
    assert "revised" not in event_types(robot, opened.id)


@pytest.mark.parametrize("hours", [-48, 48])
def test_an_agents_wrong_clock_is_corrected_by_the_servers(sk, ada, note, monkeypatch, hours):
    class WrongClock(datetime):
        @classmethod
        def now(cls, zone):
            return datetime.now(UTC) + timedelta(hours=hours)

    monkeypatch.setattr("secondkey_client._flow.approval.datetime", WrongClock)
    admitted = run(sk.action("notes.write", note, read_evidence=stock, on_state=approving(ada)))
    assert admitted.state.data["revision"] == 2


@pytest.mark.parametrize("later", [stock("2"), [], [*stock(), {"id": "alarm", "summary": "New since the approval"}]])
def test_evidence_that_changes_after_approval_needs_a_new_approval(sk, ada, note, later):
    world, shown = [stock()], []

    def review(card):
        if card.status == "requires_approval":
            shown.append([item["summary"] for item in card.data["card"]["evidence"]])
            approve(ada, card.id)
            world.append(later)

    run(sk.action("notes.write", note, read_evidence=lambda: world[-1], on_state=review))
    assert shown == [[item["summary"] for item in evidence] for evidence in (stock(), later)]


def test_evidence_that_never_holds_still_is_given_up(starter_server):
    token = starter_server.add_agent("reader", ["dry-run"])
    action = Secondkey(starter_server.url, token).action("repo.read", read_evidence=lambda: stock(secrets.token_hex(4)))
    assert refusal(action, client.EvidenceNeeded).code == "approval_evidence_mismatch"


def test_a_wait_survives_a_server_that_is_killed_and_started_again(starter_server, sk, robot, ada, note):
    states = Queue()
    with ThreadPoolExecutor() as pool:
        running = pool.submit(run, sk.action("notes.write", note, on_state=states.put, timeout=TIMEOUT_SECONDS))
        card = states.get(timeout=TIMEOUT_SECONDS)
        starter_server.kill()
        starter_server.start()
        approve(ada, card.id)
        assert running.result(TIMEOUT_SECONDS).state.data["outcome"]["result"] == "succeeded"
