from decimal import Decimal

import pytest

from admission.base.errors import Invalid
from admission.card.document import Card
from admission.policy.matrix import Matrix
from admission.state.decision_input import Decision
from admission.state.requests import Observation, Preflight, Report
from tests.admission.world import OPEN_CONTRACT, asks, body, invalid, sent

ITEM = {"id": "e1", "summary": "Seen"}
WHOLE = body(
    "drop",
    {"table": "logs", "keep": None, "share": Decimal("0.10"), "id": 9007199254740993},
    ["db/logs"],
    key="night/4",
    kind="approval",
    title="Drop the logs",
    intent="They are archived.",
    environment="lab",
    effect="irreversible_write",
    evidence=[ITEM | {"observed_at": "2031-03-04T09:00:00Z", "max_age": "2h", "version": "v1", "content": [None]}],
    unknowns=["Who reads them"],
    rollback="Restore",
    access={"hosts": ["db.example"]},
    execution={"mode": "argv", "cwd": "/srv", "timeout": 30, "output_limit": 100},
    prior_effect="none",
    editable=True,
    expires_in="1h",
    unavailable={"r1": "Gone"},
)


def test_only_a_tool_is_needed():
    card = sent(Card, {"action": {"tool": "ping"}}).filled_in(environment="lab")
    assert (card.title, card.environment, card.action.args, card.editable) == ("ping", "lab", {}, False)


def test_a_card_reads_back_from_its_plain_form():
    card = sent(Card, WHOLE)
    again = sent(Card, card.plain())
    assert again == card
    assert again.action.args == WHOLE["action"]["args"]


@pytest.mark.parametrize(
    ("typed", "clean"),
    [
        ({"effect": " Read_Only "}, {"effect": "read_only"}),
        ({"kind": "APPROVAL", "prior_effect": "None"}, {}),
        ({"execution": {"mode": "SHELL", "sandbox": None}}, {"execution": {"mode": "shell", "sandbox": "full_access"}}),
        ({"unknowns": "One"}, {"unknowns": ["One"]}),
        ({"unknowns": ["", " "], "rollback": " ", "key": ""}, {}),
        ({"scope": {"targets": " a/b\r\n"}}, {"scope": {"targets": ["a/b"]}}),
        ({"scope": None, "evidence": None, "editable": None, "expires_in": None, "unavailable": {"r1": None}}, {}),
        ({"key": 17, "expires_in": 90}, {"key": "17", "expires_in": "1m30s"}),
        (
            {"evidence": [ITEM | {"observed_at": "2031-03-04 10:00+01:00", "version": 7}]},
            {"evidence": [ITEM | {"observed_at": "2031-03-04T09:00:00Z", "version": "7"}]},
        ),
    ],
)
def test_bodies_are_compared_after_tidying(typed, clean):
    assert sent(Card, body(**typed)).same_as(sent(Card, body(**clean)))


@pytest.mark.parametrize(("one", "other"), [(1, True), ("a", "A"), ("a", ["a"]), ("a", "a "), (None, "")])
def test_arguments_are_never_tidied(one, other):
    first, second = (sent(Card, body(args={"x": value})) for value in (one, other))
    assert not first.same_as(second)
    assert first.fingerprint != second.fingerprint


def test_filling_in_the_environment_changes_the_action():
    card = sent(Card, body())
    assert card.fingerprint != card.filled_in(environment="lab").fingerprint


@pytest.mark.parametrize(
    ("fields", "pointer", "cause"),
    [
        ({"action": None}, "/action", "required"),
        ({"action": {"tool": ""}}, "/action/tool", "at least 1"),
        ({"action": {"tool": "drop "}}, "/action/tool", "blank space"),
        ({"action": {"tool": "x" * 501}}, "/action/tool", "500"),
        ({"action": {"tool": "a", "args": [1]}}, "/action/args", "object"),
        ({"action": {"tool": "a", "arg": {}}}, "/action/arg", "'args'"),
        ({"unknows": ["x"]}, "/unknows", "'unknowns'"),
        ({"unknows": None}, "/unknows", "'unknowns'"),
        ({"Effect": "read_only"}, "/Effect", "'effect'"),
        ({"confidence": 1}, "/confidence", "Unknown field"),
        ({"effect": "write"}, "/effect", "'reversible_write'"),
        ({"editable": "yes"}, "/editable", "true or false"),
        ({"expires_in": 0}, "/expires_in", "from 1s"),
        ({"kind": "Review"}, "/conclusion", "required"),
        ({"conclusion": "Fine"}, "/conclusion", "kind 'review'"),
        ({"evidence": [ITEM, ITEM]}, "/evidence", "'e1'"),
        ({"evidence": [ITEM | {"freshness": "fresh"}]}, "/evidence/0/freshness", "Unknown field"),
        ({"evidence": [ITEM | {"observed_at": "2031-03-04T09:00:00"}]}, "/evidence/0/observed_at", "no offset"),
        ({"evidence": [ITEM | {"id": n} for n in range(101)]}, "/evidence", "limit of 100"),
        ({"scope": {"targets": ["a"] * 1001}}, "/scope/targets", "limit of 1000"),
    ],
)
def test_a_malformed_card_is_told_place_and_cause(fields, pointer, cause):
    with invalid(pointer, cause):
        sent(Card, body() | fields)


def test_a_card_at_the_limits_is_well_formed():
    card = sent(Card, body(targets=["a"] * 1000, evidence=[ITEM | {"id": n} for n in range(100)]))
    assert (len(card.scope.targets), len(card.evidence)) == (1000, 100)


ODD = [None, True, -1, 10**400, Decimal("1e308"), Decimal("0.5"), "", " ", "%(x)s {y}", [], [[]], [None], {}, {"": {}}]
RULE = asks(when="true", tools=["a"], count=1, escalate=[{"after": "1h", "to": "dba"}], require=["scope"])


def spoilt(value):
    """Copies of a document with one place replaced by an odd value."""
    yield from ODD
    if isinstance(value, dict):
        yield from (value | {key: odd} for key, item in value.items() for odd in spoilt(item))
    elif isinstance(value, list) and value:
        yield from ([odd] for odd in spoilt(value[0]))


@pytest.mark.parametrize(
    ("document", "whole"),
    [
        (Card, WHOLE),
        (Matrix, {"environments": {"a": OPEN_CONTRACT}, "tools": {"a": {"targets": "args.a"}}, "rules": [RULE]}),
        (Preflight, {"attempt": "a", "digest": "d", "action": {"tool": "a"}, "evidence_versions": {"a": "b"}}),
        (Decision, {"decision": "request_evidence", "digest": "d", "reason": "r", "items": ["a"]}),
        (Report, {"attempt": "a", "result": "failed", "exit_code": 1, "timed_out": False}),
        (Observation, {"effect": "happened", "summary": "s", "evidence": [ITEM]}),
    ],
)
def test_any_odd_value_is_refused_in_words_or_can_be_stored(document, whole):
    for odd in [whole, *spoilt(whole)]:
        try:
            parsed = sent(document, odd)
        except Invalid as refusal:
            details = [each.detail for each in refusal.errors]
        else:
            assert sent(document, parsed.plain()) == parsed
            continue
        assert odd is not whole
        assert details
        assert all(details)
