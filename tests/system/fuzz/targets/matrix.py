"""A matrix means what PyYAML's own loader says, survives storage, and takes an edit that changes nothing else."""

import contextlib

import yaml

from admission.analysis import lint, validation
from admission.base import jsontext, yamltext
from admission.base.errors import Invalid
from admission.policy.matrix import Matrix
from approvals.matrices.text import patching

SEEDS = [
    b"environments:\n  live: &a {effects: [read_only], targets: 'a/*'}\n  lab:\n    <<: *a\n    verify: yes\n",
    b"groups: [no]\r\nrules:\r\n- name: 1:30 # c\r\n  route: approval\r\n  when: >-\r\n    args.n > 1\r\n",
    b'{"tools": {"t*": [{"effect": "external", "note": "\\u00e9"}]}, "defaults": {"valid_for": 90}}',
    b"---\ntests:\n  - {name: t, status: blocked, card: {action: {tool: t, args: {n: 1.0, s: '1'}}}}\n...\n",
    "tools:\n  é😀:\n    note: |\n      a\n\n      b\ndefaults:\n  count: 2\n".encode(),
    b"tools:\n  t:\n    args: {type: object, required: [n], $defs: {a: {enum: [1.0, '1', null]}},\n"
    b"      properties: {n: {type: number, exclusiveMinimum: 0.1}, s: {$ref: '#/$defs/a'}}}\n",
    b"environments: {e: {effects: [external]}}\ntools: {t: {effect: external}}\nbudgets:\n"
    b"- {name: a, tools: [t], sum: args.n, by: args.s, max: 19.90, per: 1d, count: 2}\n"
    b"- {name: b, when: args.n > 0, max: 9, per: month, timezone: Asia/Tokyo, over: block}\n"
    b"rules: [{name: r, tools: [t], route: auto, effects: [external], within: [a, b]}]\n",
    b"groups: [g]\nschedules:\n  s: {timezone: Europe/Berlin, hours: ['Fri-Mon 22:00-06:00'], except: [2027-01-01]}\n"
    b"rules:\n- {name: a, outside: s, route: block}\n- {name: b, during: s, route: block}\n"
    b"- {name: c, route: approval, escalate: [{outside: s, to: g}]}\n",
]
WORDS = [
    ": ", "- ", "? ", "&a ", "*a", "<<: ", "!", " #", "|+", ">2", "---\n", "...", "%YAML 1.1\n", "~", "\t", "\r", "\\",
    "\n  ", "\x85", "\u2028", "\ufeff", "\xa0", "{a:", "[]", "''",
]  # fmt: skip


class Reference(yaml.BaseLoader):
    """YAML allows an anchor to be given again, which PyYAML refuses."""

    def compose_node(self, parent, index):
        if not self.check_event(yaml.AliasEvent):
            self.anchors.pop(self.peek_event().anchor, None)
        return super().compose_node(parent, index)


def check(raw):
    text = raw.decode(errors="replace")
    assert told(yamltext.events(text)) == told(pure_events(text))
    try:
        matrix = validation.read(text, tested=False)
    except Invalid:
        return False
    if "\t" not in text:
        [document] = [each for each in yaml.load_all(text, Loader=Reference) if each not in NULLS]
        assert comparable(yamltext.loads(text).value) == comparable(document)
    stored = Matrix.parse(jsontext.loads_stored(jsontext.dumps(matrix.plain())))
    assert jsontext.canonical(stored.plain()) == jsontext.canonical(matrix.plain())
    lint.warnings(matrix, {})
    validation.test_results(matrix)
    check_edit(text, matrix)
    return True


def check_edit(text, matrix):
    tree = patching.load(text)
    tree["defaults"] = (tree.get("defaults") or {}) | {"count": 7}
    with contextlib.suppress(Invalid):
        edited = validation.read(patching.patch(text, tree), tested=False)
        assert edited.plain() == matrix.plain() | {"defaults": matrix.defaults.plain() | {"count": 7}}


def pure_events(text):
    yield from yaml.parse(text, Loader=yaml.BaseLoader)


def told(events):
    """All that the reader and the editor take from events. Of a refused text, only the refusal."""
    try:
        return [
            (
                type(each),
                *(getattr(each, name, None) or None for name in ("value", "anchor", "tag", "style", "flow_style")),
                isinstance(each, yaml.NodeEvent) and (each.start_mark.line, each.start_mark.index, each.end_mark.index),
            )
            for each in events
        ]
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        return str(error)


NULLS = (None, "", "~", "null", "Null", "NULL")


def comparable(value):
    if isinstance(value, dict):
        own = {comparable(key.strip()) or key.strip(): comparable(item) for key, item in value.items()}
        return own.pop("<<") | own if isinstance(own.get("<<"), dict) else own
    if isinstance(value, list):
        return list(map(comparable, value))
    return None if value in NULLS else value.encode("utf-16", "surrogatepass").decode("utf-16")
