import pytest

from admission import jsontext
from admission.conditions import Call, Failure

WIDE = 2**63


def call(args):
    return Call(args=jsontext.loads(args.encode()), tool="drop", agent="bot", environment="lab")


@pytest.mark.parametrize(
    ("source", "args", "answer"),
    [
        ("args.n > 500", '{"n": 500.5}', True),
        ("args.n > 500", '{"n": 500}', False),
        ("args.n > 500", '{"n": 0e999999999999}', False),
        ("type(args.n) == int", '{"n": 5.0e2}', True),
        ("args.n == 9007199254740993", '{"n": 9007199254740993}', True),
        ("args.n == 9007199254740993", '{"n": 9007199254740992}', False),
        ("args.n < 0", f'{{"n": {-WIDE}}}', True),
        ("args.n == 1", '{"n": true}', False),
        ("args.n == null", '{"n": null}', True),
        ("args.n == 1", f'{{"n": 1, "id": {WIDE}, "more": [{{"id": 1e300}}, {WIDE}]}}', True),
        ("has(args.n) && args.n > 1", "{}", False),
        ('args.argv == ["git", "é😀"]', '{"argv": ["git", "é😀"]}', True),
        ('tool + agent + environment == "dropbotlab" && targets == ["a"]', "{}", True),
    ],
)
def test_answers(source, args, answer):
    assert call(args).holds(source, ("a",)) is answer


@pytest.mark.parametrize(
    ("source", "args", "cause"),
    [
        ("args.n > 500", "{}", "not found"),
        ("args.n > 500", '{"n": "600"}', "overloads"),
        ("args.n > 500", '{"n": null}', "overloads"),
        ("args.n", '{"n": 1}', "true or false"),
        ("args.n", '{"n": "true"}', "true or false"),
        ("1 / args.n == 1", '{"n": 0}', "zero"),
        ("args.n + 1 > 0", f'{{"n": {WIDE - 1}}}', "overflow"),
        ("args.n > 500", f'{{"n": {WIDE}}}', "64 bits"),
        ("args.n != 5", f'{{"n": {WIDE}}}', "64 bits"),
        ("args.n[0] > 500", '{"n": [1e308]}', "64 bits"),
        ("args.n[0] == args.n[1]", f'{{"n": [{WIDE}, {WIDE + 1}]}}', "64 bits"),
        ("args.n.matches(args.n)", '{"n": "("}', "regular expression"),
        pytest.param("args.n.all(i, i > 0)", f'{{"n": {[1] * 11000}}}', "budget", id="long loop"),
    ],
)
def test_anything_but_a_boolean_is_a_failure(source, args, cause):
    answer = call(args).holds(source)
    assert isinstance(answer, Failure)
    assert cause in answer.cause


def test_a_failure_cannot_pass_for_true():
    with pytest.raises(TypeError):
        bool(Failure("x"))


def test_targets_are_a_text_or_a_list():
    assert call('{"n": 9007199254740993}').texts('"o/" + string(args.n)') == ("o/9007199254740993",)
    assert call('{"n": ["a", "b"]}').texts("args.n") == ("a", "b")


@pytest.mark.parametrize("value", ["1", "null", '""', '["a", 1]', '{"a": "b"}', "[1e30]"])
def test_other_targets_are_a_failure(value):
    assert isinstance(call(f'{{"n": {value}}}').texts("args.n"), Failure)
