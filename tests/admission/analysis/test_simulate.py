import pytest

from admission.analysis import simulate, validation
from admission.base import jsontext
from admission.card.document import Card
from admission.policy.matrix import Matrix
from tests.admission.world import AUTO, asks, body, invalid, matrix, sent

TESTED = """
environments: {lab: {effects: [reversible_write], require: []}}
tools: {pay: {effect: reversible_write}}
rules:
  - {name: small, route: auto, when: args.amount <= 500}
tests:
  - name: a small payment
    status: Auto_Candidate
    card:
      editable: true
      action: {tool: pay, args: ARGS}
      evidence: [{id: 1, summary: Seen long ago, observed_at: 2001-01-01T00:00:00Z}]
"""


def test_each_rule_that_does_not_apply_says_why():
    rules = [
        asks("tools", tools="drop"),
        asks("environments", environments="live"),
        asks("agents", agents="rival"),
        AUTO | {"name": "effects", "effects": "read_only"},
        asks("when", when="args.n > 5"),
        AUTO | {"name": "condition_error", "when": "args.absent"},
        asks("applies"),
    ]
    found = simulate.explained(matrix(*rules), sent(Card, body("edit", {"n": 1}, environment="lab")), "bot")
    assert [each.why_not and each.why_not.code for each in found.matches] == [
        *(each["name"] for each in rules[:-1]),
        None,
    ]
    assert "args.n > 5" in found.matches[4].why_not.message
    assert (found.status, [each.rule for each in found.requirements.approvals]) == ("requires_approval", ["applies"])


def test_a_tests_arguments_keep_their_types_and_survive_storage():
    args = "{amount: 500, id: 9007199254740993, rate: 1.10, sure: True, country: no, at: 1:30, zip: '010', x: null}"
    found = validation.read(TESTED.replace("ARGS", args))
    assert jsontext.dumps(found.tests[0].card.action.args) == (
        '{"amount":500,"id":9007199254740993,"rate":1.10,"sure":true,"country":"no","at":"1:30","zip":"010","x":null}'
    )
    assert Matrix.parse(jsontext.loads_stored(jsontext.dumps(found.plain()))) == found


@pytest.mark.parametrize("number", ["010", "1_000", "0x1f", ".5", "+5"])
def test_a_number_that_yaml_readers_disagree_on_is_refused(number):
    with invalid("/tests/0/card/action/args/amount", "number or text"):
        validation.read(TESTED.replace("ARGS", f"{{amount: {number}}}"))


def test_a_failing_test_refuses_the_matrix_but_not_a_draft():
    text = TESTED.replace("ARGS", "{amount: 501}")
    with invalid(
        "/tests/0/status", "'a small payment' expects auto_candidate, but its card is requires_approval"
    ) as caught:
        validation.read(text)
    assert caught.value.errors[0].line == 8
    [(_sample, found)] = validation.test_results(validation.read(text, tested=False))
    assert found.status == "requires_approval"


def test_a_test_can_pin_who_is_asked():
    sample = {"name": "big", "card": body(environment="lab"), "status": "requires_approval", "asks": {"dba": 2}}
    assert matrix(asks(reviewers="dba", count=2), tests=[sample]).tests[0].asks == {"dba": 2}
    with invalid("/tests/0/asks", "now needs 1 from reviewers"):
        matrix(tests=[sample])
