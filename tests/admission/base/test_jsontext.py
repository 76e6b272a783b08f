import pytest

from admission.base import jsontext
from tests.admission.world import invalid


@pytest.mark.parametrize("raw", [b'{"a":1}', b'\xef\xbb\xbf{"a":1}', b' {\r\n\t"a" : 1\r\n}\r\n', b'{"\\u0061":1}'])
def test_spellings_of_one_body(raw):
    assert jsontext.loads(raw) == {"a": 1}


@pytest.mark.parametrize(
    ("raw", "pointer", "cause"),
    [
        (b"", "", "Not JSON"),
        (b"{'a': 1}", "", "line 1, column 2"),
        (b'{"a": 1,}', "", "Not JSON"),
        ('{"a": 1}'.encode("utf-16"), "", "not UTF-8"),
        (b'{"a": {"b": 1, "b": 1}}', "/a/b", "Duplicate key"),
        (b'{"a/b~": [NaN]}', "/a~1b~0/0", "NaN"),
        (b'{"a": -Infinity}', "/a", "Infinity"),
        (b'{"a": "x\\u0000"}', "/a", "NUL"),
        (b'{"x\\u0000": 1}', "", "NUL"),
        (b'{"a": "\\ud800"}', "/a", "lone surrogate"),
        (b'{"\\udc00": 1, "\\udc00": 2}', "", "lone surrogate"),
        (b'{"a": 1e999999}', "/a", "range"),
        (b'{"a": 1e-999999}', "/a", "range"),
        (b'{"a": 1e99999999999999999999999}', "/a", "range"),
        pytest.param(b"9" * 5000, "", "4,300 digits", id="long integer"),
        pytest.param(b"[" * 33 + b"]" * 33, "/0" * 32, "32 levels", id="just too deep"),
        pytest.param(b"[" * 100_000, "", "32 levels", id="far too deep"),
    ],
)
def test_refusals_name_place_and_cause(raw, pointer, cause):
    with invalid(pointer, cause) as caught:
        jsontext.loads(raw)
    assert "\\ud" not in ascii(str(caught.value))


@pytest.mark.parametrize(
    "text", ["9007199254740993", "0.10", "1.000000000000000000000000000000001", '"é😀"', "[" * 32 + "]" * 32]
)
def test_storage_keeps_every_digit(text):
    assert jsontext.dumps(jsontext.loads_stored(jsontext.dumps(jsontext.loads(text.encode())))) == text


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ('{"a":1,"b":{"c":1,"d":2}}', '{"b":{"d":2,"c":1},"a":1}', True),
        ("1.0", "1", True),
        ("1e2", "100", True),
        ("0.50", "5e-1", True),
        ("-0.0", "0e999999999999", True),
        ("9007199254740993.0", "9007199254740993", True),
        ("9007199254740993", "9007199254740992", False),
        ("0.1000000000000000000000000000000001", "0.1", False),
        ('"1"', "1", False),
        ("true", "1", False),
        ("[1,2]", "[2,1]", False),
        ('{"a":null}', "{}", False),
    ],
)
def test_sameness(one, other, same):
    first, second = (jsontext.canonical(jsontext.loads(text.encode())) for text in (one, other))
    assert (first == second) is same
