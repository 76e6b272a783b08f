from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest
from secondkey_client import AlreadyAdmitted, Rejected, TimedOut, Unavailable
from secondkey_client._protocol import steps

from tests.client.attempts import refusal, run
from tests.client.scripted import admit, drop, refuse, reply, state

AGING = [{"id": "stock", "freshness": "aging", "aging_at": "2029-12-31T23:59:00Z"}]


def stock():
    return [{"id": "stock", "summary": "Three left", "version": "7"}]


@pytest.mark.parametrize(
    ("call", "answer"), [("submit", state("approved")), ("preflight", admit()), ("outcome", state("admitted"))]
)
def test_a_lost_reply_is_asked_for_again_with_the_same_request(scripted, sk, call, answer):
    scripted.script(**{call: [drop, reply("", 502), answer]})
    run(sk.action("notes.write"))
    first, *others = [each for each in scripted.requests if each.call == call]
    assert others == [first, first]
    assert first.attempt
    assert call != "submit" or first.json["key"]


@pytest.mark.parametrize("key", [None, "", " "])
def test_each_action_has_a_key_and_an_attempt_of_its_own(scripted, sk, key):
    run(sk.action("notes.write", key=key))
    run(sk.action("notes.write", key=key))
    assert len({body["key"] for body in scripted.bodies("submit")}) == 2
    assert len({body["attempt"] for body in scripted.bodies("preflight")}) == 2


def test_an_outage_is_retried_for_a_bounded_time(scripted, sk, sleeps):
    scripted.script(read=drop)
    assert refusal(sk.action("notes.write"), Unavailable).state.id == "c1"
    assert 1 < sum(sleeps) <= 60


def test_separate_outages_do_not_add_up(scripted, sk, sleeps):
    outage = [reply("", 503, Retry_After=40), state("requires_approval", seq=2)]
    scripted.script(read=[*outage, *outage, state("approved")])
    run(sk.action("notes.write"))
    assert sleeps.count(40) == 2


def test_retry_after_is_respected(scripted, sk, sleeps):
    date = format_datetime(datetime.now(UTC) + timedelta(seconds=45), usegmt=True)
    asks = [reply("", 429, Retry_After=7), reply("", 503, Retry_After=date), reply("", 503, Retry_After="soon")]
    scripted.script(submit=[*asks, state("approved")])
    run(sk.action("notes.write"))
    assert sleeps[0] == 7
    assert 7 < sleeps[1] <= 45
    assert 0 < sleeps[2] < 1


def test_a_retry_after_beyond_retry_for_is_passed_on(scripted, sk):
    scripted.script(submit=reply({"detail": "Too many open cards."}, 429, Retry_After=600))
    error = refusal(sk.action("notes.write"), Unavailable)
    assert "Too many open cards." in str(error)
    assert "600 seconds" in str(error)
    assert scripted.calls.count("submit") == 1


def test_a_server_that_does_not_hold_waits_is_not_flooded(scripted, sk):
    scripted.script(read=state("requires_approval"))
    refusal(sk.action("notes.write", timeout=5), TimedOut)
    assert scripted.calls.count("read") <= 11
    assert scripted.calls[-1] == "withdraw"


def test_ctrl_c_during_the_wait_withdraws_the_card(scripted, sk, monkeypatch):
    def interrupt(seconds):
        raise KeyboardInterrupt

    monkeypatch.setattr(steps.time, "sleep", interrupt)
    scripted.script(read=state("requires_approval"), withdraw=drop)
    refusal(sk.action("notes.write"), KeyboardInterrupt)
    assert scripted.calls == ["submit", "read", "withdraw"]


def test_a_card_whose_submission_was_never_answered_is_found_and_withdrawn(scripted, sk):
    scripted.script(submit=drop, find={"results": [state("requires_approval")]})
    refusal(sk.action("notes.write", read_evidence=stock), Unavailable)
    assert scripted.calls[-2:] == ["find", "withdraw"]
    assert scripted.requests[-2].path.endswith(f"?key={scripted.bodies('submit')[0]['key']}")


def test_an_admission_that_was_never_heard_is_reported_as_not_executed(scripted, sk):
    scripted.script(preflight=drop, withdraw=reply({"code": "card_closed"}, 409))
    refusal(sk.action("notes.write"), Unavailable)
    [outcome] = scripted.bodies("outcome")
    assert (outcome["result"], outcome["attempt"]) == ("not_executed", scripted.bodies("preflight")[0]["attempt"])


@pytest.mark.parametrize(("ours", "reported"), [(True, ["not_executed"]), (False, [])])
def test_a_spent_approval_is_reported_only_by_the_attempt_that_spent_it(scripted, sk, ours, reported):
    def too_late(handler):
        attempt = handler.seen.json["attempt"] if ours else "another"
        refuse("already_admitted", state("admitted", admission={"attempt": attempt}))(handler)

    scripted.script(preflight=[drop, too_late])
    refusal(sk.action("notes.write"), AlreadyAdmitted)
    assert [body["result"] for body in scripted.bodies("outcome")] == reported


def test_a_refresh_whose_reply_is_lost_is_not_sent_twice(scripted, sk):
    waiting = state("requires_approval", evidence=AGING)
    scripted.script(submit=waiting, read=[waiting, state("approved", revision=2)], revisions=drop)
    run(sk.action("notes.write", read_evidence=stock))
    assert [body["evidence"][0]["observed_at"] for body in scripted.bodies("revisions")] == [
        "2030-01-01T00:00:00+00:00"
    ]


def test_a_refresh_that_crosses_a_rejection_does_not_undo_it(scripted, sk):
    waiting = state("requires_approval", evidence=AGING)
    veto = {"decision": "reject", "by": "ada", "reason": "Not today."}
    scripted.script(submit=waiting, read=waiting, revisions=state("requires_approval", revision=2, decisions=[veto]))
    assert "Not today." in str(refusal(sk.action("notes.write", read_evidence=stock), Rejected))
    assert scripted.calls[-1] == "withdraw"
