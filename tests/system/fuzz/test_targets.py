"""The fuzzer's checks, without the fuzzer: on their seeds, on what was once found, and on planted misreads."""

import json
import re

import pytest

from tests.system.fuzz import targets
from tests.system.fuzz.targets.hooks import CALL

ONCE_WRONG = {
    "cards": [b'{"action":{"tool":"t","args":{"a":[1e308,-1E+22,0e9,-0.0,120.00]}}}'],
    "durations": [b"2030-01-31T09:30+00:75"],
    "patterns": [b"[[[\n[]a[\n[[[\n[]a[", b"[a][\n[![\na[\n[!["],
    "matrix": [
        b"defaults:\n &a count: &a 2\n",
        # libyaml reads each of these in another way than PyYAML.
        b"k: [a?]",
        b"k: >#\n a\n",
        b"k: {a: }",
        b"---",
        b"k: [!,a]",
        b"k:\t1",
        b"\xef\xbb\xbfk: 1",
        b'"\\ud800"',
    ],
    "hooks": [
        json.dumps(CALL).encode()[:-1] + b', "tool_input": {"command": "rm a", "command": "ls"}}',
        json.dumps(CALL | {"tool_input": {}, "tool_response": {"exit_code": 2**63}}).encode(),
    ],
}
MISREADS = [
    ("cards", "admission.base.jsontext._fraction", lambda text: round(float(text))),
    ("durations", "admission.base.times._UNITS", {"d": 86400, "h": 3600, "m": 61, "s": 1}),
    ("patterns", "admission.base.patterns.resolved", lambda path: path),
    ("matrix", "admission.base.yamltext._joined", lambda text: text.replace("é", "e")),
    ("display", "approvals.display.values.lines.exact_plain", str.strip),
    ("hooks", "secondkey_client._hooks.edit_targets._PATCH_HEADER", re.compile(r"\*\*\* Update File: (\S+)")),
]


@pytest.mark.parametrize("name", targets.NAMES)
def test_every_seed_is_accepted_and_read_rightly(name):
    target = targets.load(name)
    assert [seed for seed in target.SEEDS if not target.check(seed)] == []


@pytest.mark.parametrize(("name", "raw"), [(name, raw) for name, found in ONCE_WRONG.items() for raw in found])
def test_an_awkward_input_is_refused_or_read_rightly(name, raw):
    targets.load(name).check(raw)


@pytest.mark.parametrize(("name", "part", "fault"), MISREADS)
def test_a_planted_misread_is_caught(monkeypatch, name, part, fault):
    target = targets.load(name)
    monkeypatch.setattr(part, fault)
    with pytest.raises(AssertionError):
        # A line break makes each text new to the caches.
        list(map(target.check, (seed + b"\n" for seed in target.SEEDS)))
