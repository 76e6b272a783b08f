"""A card outlives the call that made it."""

import secrets
from decimal import Decimal

import pytest
import secondkey_client as client
from secondkey_client import Secondkey, evidence, file_evidence, told_to_model
from secondkey_client._adapters.tool_calls import ToolCalls

from tests.approvals.web.desk import CHOICE
from tests.client.attempts import refusal, run


@pytest.fixture(scope="module")
def ada(desk_server):
    return desk_server.person("ada")


@pytest.fixture
def robot(desk_server, ada):
    return desk_server.agent(f"robot-{secrets.token_hex(3)}")


@pytest.fixture
def sk(desk_server, robot):
    return Secondkey(desk_server.url, robot.token)


def deciding(person, decision, **fields):
    return lambda card: card.status == "requires_approval" and person.decide(card.id, decision, **fields)


def cards(robot):
    return robot.get("cards")["results"]


def test_a_later_call_picks_the_card_up_by_key_though_its_evidence_is_dated_anew(sk, ada, robot):
    def action(**options):
        return sk.action("write", {"n": 1}, key="job", evidence=[evidence("e", "Seen", version="1")], **options)

    left = refusal(action(timeout=0, keep_open=True), client.Pending).state
    assert sk.read(left.id).status == "requires_approval"
    ada.decide(left.id, "approve")
    assert run(action()).state.id == left.id
    assert [each["revision"] for each in cards(robot)] == [1]


def test_a_repeated_call_finds_its_spent_card_behind_a_page_of_large_ones(sk, ada, robot):
    def action(call_id, **options):
        args = {"text": "x" * 800_000}
        return ToolCalls(sk, None, {}).action("write", args, conversation="chat", call_id=call_id, **options)

    mended = action("1").submit()
    sk.revise(mended.id, rollback="Undo it")
    assert run(action("2", on_state=deciding(ada, "approve", acknowledged=True))).state.id == mended.id
    newer = [action(call_id).submit().id for call_id in "34"]

    assert [each["id"] for each in cards(robot)] == newer[::-1]
    refusal(action("2", timeout=0), client.AlreadyAdmitted)


def test_a_key_does_not_carry_an_approval_over_to_other_terms(sk, ada):
    ada.decide(sk.action("write", key="job").submit().id, "approve")
    assert "unknowns" in str(refusal(sk.action("write", key="job", unknowns="Its size"), client.InvalidRequest))


def test_a_file_that_changed_while_nobody_waited_goes_back_to_people(sk, ada, tmp_path):
    def action(**options):
        return sk.action("run", key="job", read_evidence=lambda: [file_evidence(tmp_path / "a.sh")], **options)

    (tmp_path / "a.sh").write_text("true")
    ada.decide(action().submit().id, "approve")
    (tmp_path / "a.sh").write_text("false")
    assert refusal(action(timeout=0, keep_open=True), client.Pending).state.data["revision"] == 2


def test_a_model_answers_a_request_and_its_repeated_call_runs_on_the_same_card_once(sk, ada, robot):
    def action(call_id, **options):
        args = {"rate": Decimal("0.10000000000000000001")}
        return ToolCalls(sk, None, {}).action("write", args, conversation="chat", call_id=call_id, **options)

    asking = deciding(ada, "request_evidence", items=["Why?", "Who?"])
    refused = refusal(action("1", on_state=asking), client.EvidenceNeeded)
    assert all(word in told_to_model(refused) for word in ("Why?", "secondkey_revise", refused.state.id))
    revise, _observe = sk.model_tools()
    answer = {"evidence": [{"summary": "Because", "answers": ["r1"], "id": None}]}
    assert "still lacks" in revise.call({"card_id": refused.state.id, **answer})
    assert "again" in revise.call({"card_id": refused.state.id, "unavailable": [{"request": "r2", "why": "Secret"}]})

    assert run(action("2", on_state=deciding(ada, "approve"))).state.id == refused.state.id
    refusal(action("2"), client.AlreadyAdmitted)
    assert len(cards(robot)) == 1
    assert action("3").submit().id != refused.state.id


def test_a_rejection_of_the_mended_card_reaches_the_call_that_paused_on_it(sk, ada):
    def action(call_id):
        return ToolCalls(sk, None, {}).action("write", {}, conversation="chat", call_id=call_id)

    card = action("1").submit()
    sk.revise(card.id, rollback="Undo it")
    assert action("2").submit().id == card.id
    ada.decide(card.id, "reject", reason="Still no")
    assert "Still no" in str(refusal(action("2"), client.Rejected))


def test_identical_calls_that_both_wait_have_a_card_each(sk):
    assert sk.action("write", pick_up=True).submit().id != sk.action("write", pick_up=True).submit().id


def test_a_model_records_an_observation_on_the_card_that_blocks_it(sk, ada):
    with pytest.raises(TimeoutError), sk.action("write", on_state=deciding(ada, "approve")) as first:
        raise TimeoutError
    blocked = refusal(sk.action("write"), client.EffectUnknown)
    assert f"secondkey_observe with card_id {first.state.id}" in told_to_model(blocked)
    sk.model_tools()[1].call({"card_id": blocked.card_id, "effect": "not_happened", "summary": "No such note"})
    assert sk.action("write").submit().status == "requires_approval"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [({}, "card_id"), ({"card_id": "x"}, "no such card"), ({"card_id": "x", "action": {}}, "not one of"), ([], "type")],
)
def test_a_models_slip_is_told_to_it(sk, arguments, cause):
    assert cause in sk.model_tools()[0].call(arguments)


def test_an_action_that_runs_elsewhere_is_reported_by_its_id(sk, ada):
    waiting = sk.action("write", {"n": 2}).submit()
    with pytest.raises(client.InvalidRequest, match="never admitted"):
        sk.report(waiting.id, "succeeded")
    admitted = sk.action("write", on_state=deciding(ada, "approve")).admit()
    assert sk.report(admitted.state.id, "failed", exit_code=3).data["outcome"]["exit_code"] == 3
    with pytest.raises(client.AlreadyAdmitted):
        sk.revise(admitted.state.id, rollback="Too late")


def test_reviews_and_choices(sk, ada):
    assert sk.review("It is the cache", on_state=deciding(ada, "accept")).status == "answered"
    assert sk.choose(CHOICE["options"], on_state=deciding(ada, "choose", option="slowly")) == "slowly"
    with pytest.raises(client.Rejected, match="Look again"):
        sk.review("It is the disk", on_state=deciding(ada, "reject", reason="Look again"))


@pytest.mark.parametrize("version", [None, "v1"])
def test_the_block_gets_the_edited_arguments(sk, ada, version):
    edit = deciding(ada, "approve", args={"order": 9007199254740993, "rate": 0.1})
    fields = {"editable": True, "read_evidence": lambda: [{"id": "e", "summary": "Seen", "version": version}]}
    with sk.action("close", {"order": 900, "rate": Decimal("0.1")}, on_state=edit, **fields) as admitted:
        assert (admitted.args, admitted.edited) == ({"order": 9007199254740993, "rate": Decimal("0.1")}, True)
    assert admitted.state.data["outcome"]["result"] == "succeeded"


def test_a_guarded_function_runs_with_its_defaults_shown_and_its_arguments_edited(sk, ada, robot):
    @sk.guard("pay", ignore="bank", on_state=deciding(ada, "approve", args={"amount": 0.3, "tags": ["a"]}))
    def pay(bank, amount, tags=("a",)):
        return bank, amount, tags

    bank = object()
    assert pay(bank, Decimal("9.5")) == (bank, Decimal("0.3"), ("a",))
    assert cards(robot)[0]["outcome"]["result"] == "succeeded"


def test_a_guarded_method_shows_rich_values_as_text_and_then_takes_no_edit(sk, ada, robot, tmp_path):
    class Files:
        @sk.guard(per_call=lambda args: {"title": args["path"].name}, on_state=deciding(ada, "approve"))
        def remove(self, path):
            path.unlink()

    with pytest.raises(FileNotFoundError):
        Files().remove(tmp_path / "gone")
    [card] = cards(robot)
    assert card["card"]["action"] == {"tool": "remove", "args": {"path": str(tmp_path / "gone")}}
    assert (card["card"]["title"], card["card"]["editable"], card["outcome"]["result"]) == ("gone", False, "failed")


def test_work_that_would_run_after_its_report_is_not_guarded(sk, ada, robot):
    with pytest.raises(TypeError, match="generator"):
        sk.guard(lambda: (yield))
    with pytest.raises(TypeError, match="unfinished"):
        sk.guard("lazy", on_state=deciding(ada, "approve"))(lambda: (each for each in "ab"))()
    assert cards(robot)[0]["outcome"]["result"] == "unknown"
