import json
from datetime import timedelta

import pytest

from admission.analysis import lint, validation
from admission.base import yamltext
from tests.admission.world import AUTO, asks, invalid, matrix

CLEAN = """\
environments:
  lab: {effects: [read_only]}
groups: [dba]
rules:
  - name: big
    note: Mind the 🐘
    route: approval
    reviewers: dba
    count: 2
    independent: true
    expire_after: 1h
"""
PLAIN = validation.read(CLEAN).plain()


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "  # why\n\n"),
        f"---\n{CLEAN}---\n",
        CLEAN.replace("approval", "Approval").replace("[read_only]", "READ_ONLY").replace("true", "Yes"),
        CLEAN.replace("1h", "3600").replace("2", '"2"').replace("[dba]", "dba"),
        CLEAN.replace("    count: 2", "    <<: {count: 2, reviewers: other}"),
        CLEAN + "tools:\ndefaults: ~\n",
        json.dumps(PLAIN),
        "\ufeff" + json.dumps(PLAIN, indent="\t"),
    ],
    ids=["bom", "crlf", "comments", "markers", "case", "scalars", "merge", "nulls", "json", "json with tabs"],
)
def test_spellings_of_one_matrix(text):
    assert validation.read(text).plain() == PLAIN


def test_names_that_yaml_would_convert_stay_text():
    assert validation.read("groups: [no, on, 1.10, 2031-03-04]").groups == ("no", "on", "1.10", "2031-03-04")


def test_the_defaults_of_the_defaults():
    defaults, hour = validation.read("{}").defaults, timedelta(hours=1)
    assert (defaults.reviewers, defaults.count, defaults.failure_threshold) == ("reviewers", 1, 3)
    assert (defaults.valid_for, defaults.report_within) == (hour, hour)
    assert (defaults.expire_after, defaults.max_evidence_age) == (24 * hour, 24 * hour)


@pytest.mark.parametrize(
    ("line", "pointer", "cause"),
    [
        ("    cuont: 2", "/rules/0/cuont", "'count'"),
        ("    count: 1", "/rules/0/count", "Duplicate key, first given on line 9"),
        ("    effects: [write]", "/rules/0/effects/0", "'read_only'"),
        ("    environments: [Lab]", "/rules/0/environments/0", "'lab'"),
        ("    escalate: [{after: 5m, to: dbas}]", "/rules/0/escalate/0/to", "Unknown group"),
        ("    when: args.n >", "/rules/0/when", "does not compile"),
        ("    when: amount > 5", "/rules/0/when", "'amount'"),
        ("    when: size(args)", "/rules/0/when", "not true or false"),
        ("    when: !has(args.n)", "/rules/0/when", "quotes"),
        ("    tools: [*get]", "/rules/0/tools/0", "quotes"),
        ("    valid_for: 1:30", "/rules/0/valid_for", "90s"),
        ("    failure_threshold: 1e999999", "/rules/0/failure_threshold", "whole number"),
        ("    sample: 10", "/rules/0/sample", "1"),
        ("    standing_for: always", "/rules/0/standing_for", "duration"),
        ("\tvalid_for: 1h", "", "tab"),
        ("  - {name: big, route: auto}", "/rules/1/name", "taken"),
        ("  - {name: defaults, route: auto}", "/rules/1/name", "taken"),
        ("  - {name: b, route: auto, tools: []}", "/rules/1", "'tools' is empty"),
        ("  - {name: b, route: auto, when: }", "/rules/1", "'when' is empty"),
        ("  - {name: b, route: block, limit: {count: 1, per: 1h}}", "/rules/1", "route: auto"),
        ("  - {name: b, route: approval, count: 0}", "/rules/1/count", "1"),
        ("defaults: {reviewers: nobody}", "/defaults/reviewers", "Unknown group"),
        ("tools: {a: [{when: size(targets) > 0}]}", "/tools/a/0/when", "'targets'"),
        ("tools: {a: [{targets: '1'}]}", "/tools/a/0/targets", "not a text"),
        ('tools: {a: {note: "\\0"}}', "/tools/a/note", "NUL"),
        ('tools: {a: {note: "\\ud83d"}}', "/tools/a/note", "lone surrogate"),
        ("--- {}", "", "second document"),
    ],
)
def test_one_fault_refuses_the_document_with_its_place(line, pointer, cause):
    with invalid(pointer, cause) as caught:
        validation.read(CLEAN + line)
    assert caught.value.errors[0].line == 12


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (" # nothing\n", "empty"),
        ("- a", "object"),
        ("a: \x07", "Not valid YAML"),
        ('groups: "C:\\UFFFFFFFF"', "out of range"),
        ('groups: "\\U00110000"', "out of range"),
        pytest.param("a: " + "[" * 40, "32 levels", id="deep"),
        pytest.param("#" * (2**20 + 1), "1 MiB", id="large"),
    ],
)
def test_a_text_that_is_no_matrix(text, cause):
    with invalid("", cause):
        validation.read(text)


@pytest.mark.parametrize("shared", ["x" * 1000, f"{{{'x' * 1000}: }}"], ids=["text", "key"])
def test_aliases_cannot_multiply_a_long_text(shared):
    with invalid("/b/9998", "10000000 characters"):
        validation.read(f"a: &a {shared}\nb: [{'*a,' * 20_000}]")


def test_aliases_cannot_multiply_without_end():
    lines = ["a0: &a0 x", *(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]" for n in range(12))]
    with invalid("/a6/1", "aliases"):
        validation.read("\n".join(lines))


@pytest.mark.parametrize("second", ["&a new", "&a [&a new]", "{&a new: x}"])
def test_an_alias_means_the_anchor_that_began_last(second):
    assert yamltext.loads(f"[&a old, {second}, *a]").value[-1] == "new"


def test_an_alias_within_its_own_anchor_is_refused():
    with invalid("/1/0", "No anchor 'a'"):
        yamltext.loads("[&a old, &a [*a]]")


def test_the_limit_on_rules():
    with invalid("/rules", "limit of 2000"):
        validation.read("rules: [&r {name: a, route: auto}" + ", *r" * 2000 + "]")


def test_a_group_that_the_server_has_need_not_be_listed():
    assert validation.read("defaults: {reviewers: ops}", ["ops"]).defaults.reviewers == "ops"


@pytest.mark.parametrize(
    ("rule", "codes"),
    [
        (asks(count=2, escalate=[{"after": "1h"}]), []),
        (asks(count=3), ["quorum_unreachable"]),
        (asks(reviewers="dba"), ["quorum_unreachable"]),
        (asks(expire_after="1h", escalate=[{"after": "2h"}]), ["escalation_after_deadline"]),
        (asks(max_evidence_age="1h", escalate=[{"after": "2h"}]), ["escalation_after_stale_evidence"]),
        (AUTO | {"reviewers": "dba"}, ["keys_without_effect"]),
    ],
)
def test_warnings(rule, codes):
    found = lint.warnings(matrix(rule), {"reviewers": 2})
    assert [each.code for each in found] == codes
    assert all(rule["name"] in each.message for each in found)


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("environments:\n  lab:\n    purpose:\u00a0Trials\n    effects: [read_only]\n", 3, "non-breaking"),
        ("```yaml\ngroups: [dba]\n```\n", 1, "Markdown fence"),
    ],
)
def test_what_pasting_leaves_behind_is_named_with_its_line(text, line, cause):
    with invalid("", cause) as caught:
        validation.read(text)
    assert caught.value.errors[0].line == line
