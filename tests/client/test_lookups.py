"""How the client takes what a server's lookups can do to a card. tests/system/processes has the whole stories."""

import pytest
import secondkey_client as client

from tests.client.attempts import refusal, run
from tests.client.scripted import admit, refuse, reply, state


@pytest.mark.parametrize("code", ["approval_evidence_mismatch", "card_changed"])
def test_a_card_that_is_still_granted_on_new_facts_gets_another_preflight(scripted, sk, code):
    scripted.script(preflight=[refuse(code, state("auto_candidate", digest="d2")), admit(digest="d2")])
    run(sk.action("orders.refund"))
    assert [each["digest"] for each in scripted.bodies("preflight")] == ["d1", "d2"]
    assert "revisions" not in scripted.calls


def test_a_source_that_is_down_is_tried_again_as_the_server_says(scripted, sk, sleeps):
    down = reply({"allowed": False, "code": "lookup_failed", "detail": "The lookup failed."}, 503, Retry_After=2)
    scripted.script(preflight=[down, down, admit()])
    run(sk.action("orders.refund"))
    assert sleeps == [2, 2]


def test_an_admission_that_overtakes_the_withdrawal_is_reported_as_not_executed(scripted, sk):
    def too_late(handler):
        admitted = state("admitted", admission={"attempt": scripted.requests[0].attempt})
        reply({"code": "card_closed", "state": admitted}, 409)(handler)

    scripted.script(submit=state("blocked", next="wait"), withdraw=too_late)
    refusal(sk.action("orders.refund", timeout=0), client.TimedOut)
    assert [each["result"] for each in scripted.bodies("outcome")] == ["not_executed"]
