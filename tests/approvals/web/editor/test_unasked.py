"""Reading and publishing a matrix that has schemas, budgets and schedules."""

import json
import os
import sys

import jsonschema_rs
import pytest
import yaml
from django.core.management.base import CommandError

from admission.admin.changes import PublishMatrix, SetSecondAdmin
from admission.analysis import validation
from approvals.core import policy
from approvals.display.wording import rules, schedules, schemas
from approvals.matrices import checks
from approvals.models import Proposal, User
from approvals.operations import admin_changes
from tests.admission.shop import POLICY
from tests.admission.world import refused
from tests.approvals.web.editor.using import REVIEW, YAML, command, publish, save, send
from tests.approvals.web.reading import visit

SHOP = "environments:\n  test: {effects: [reversible_write, irreversible_write], require: []}" + POLICY
MOST = "Without asking anyone, agents can run orders.refund for up to 2,000 (sum of amount) in any 1 day."
FROM_ZERO = "Budget all-refunds is new or renamed, so it starts from zero."


def drafted(admin, source):
    save(visit(admin, YAML), source=source)
    return visit(admin, REVIEW)


def confirm(page):
    return send(page, note="Because", backtested="on", unasked="on")


def test_a_reviewer_reads_the_policy_in_plain_words(shop):
    assert not [each for each in ("Budgets", "Schedules", "schema") if each in visit(shop.site.person(), "/matrix")]
    shop.site.apply_matrix(SHOP + "defaults: {escalate: [{outside: office, to: on-call}]}")
    page = visit(shop.site.person(), "/matrix")
    assert (
        "A call of orders.refund counts towards a limit of 200 (sum of amount) for each customer in any "
        "1 day. A call beyond that needs 1 person from finance."
    ) in page["budgets"]
    assert "Monday to Friday from 09:00 to 18:00 (Europe/Berlin time), except on 1 Jan 2027." in page["schedules"]
    assert "amount required, a number, above 0" in page["tools"]
    for words in (MOST, "outside the hours of office is blocked.", "Outside office on-call is asked too"):
        assert words in page["rules"]
    assert "Depends on the hour Outside office: Blocked Otherwise: 1 from reviewers" in page["grid"]
    assert "Over per-customer: Also needs 1 from finance Over all-refunds: Blocked" in page["grid"]
    assert "Edit" not in page

    cell = visit(shop.site.person(), "/matrix/cell?tool=orders.refund&environment=test")
    assert "all-refunds" in cell["budgets"]
    assert "above 0" in cell["schemas"]
    assert "Berlin" in visit(shop.site.person(), "/matrix/cell?tool=db.execute&environment=test")["schedules"]


def test_what_an_admin_wrote_stays_text(root):
    names = ("office", "per-customer", "all-refunds", "small-refunds", "orders.refund", "customer]")
    source = SHOP + "defaults: {escalate: [{outside: office}]}"
    for name in names:
        source = source.replace(name, f"<i>%s{name}")
    pages = [drafted(root, source), visit(root, "/matrix/draft")]
    pages.append(visit(root, "/matrix/draft/cell?tool=<i>%25sorders.refund&environment=test"))
    for page in pages:
        assert "<i>%sall-refunds" in page
        assert "<i>%s" not in page.response.text


def test_publishing_asks_for_its_own_confirmation_until_nothing_more_can_happen(root):
    page, before = drafted(root, SHOP), policy.in_force().version
    assert MOST in page["unasked"]
    assert FROM_ZERO in page["fresh-starts"]
    assert "Budget per-customer Added" in page["difference"]
    assert "First confirm what agents may do" in publish(page)
    with refused("unasked_not_confirmed"):
        admin_changes.submit(User.objects.get(username="root"), PublishMatrix(source=SHOP))
    assert policy.in_force().version == before
    assert f"Version {before + 1} is in force" in confirm(page)

    page = drafted(root, SHOP.replace("2000", "1000").replace("exclusiveMinimum: 0", "minimum: 1"))
    assert page.root.part("unasked") is page.root.part("fresh-starts") is None
    assert "amount (required, a number, at least 1)" in page["difference"]
    assert f"Version {before + 2} is in force" in publish(page)

    page = visit(root, f"/matrix/versions/{before + 1}/restore")
    assert MOST in page["unasked"]
    assert "changed max in the budget all-refunds" in page["undone"]
    assert publish(page).status == 400
    assert f"Version {before + 3} is in force" in confirm(page)


def test_a_confirmation_is_not_carried_over_to_another_draft(root):
    page = drafted(root, SHOP)
    drafted(root, SHOP.replace("2000", "9000"))
    again = confirm(page)
    assert "up to 9,000" in again["unasked"]
    assert "checked" not in again.root.part("id_unasked").attributes


def test_the_second_admin_sees_what_can_happen(root, sam):
    admin_changes.submit(None, SetSecondAdmin(on=True))
    confirm(drafted(root, SHOP))
    proposal = Proposal.objects.get()
    assert MOST in visit(sam, proposal.get_absolute_url())["unasked"]
    page = visit(sam, f"/matrix/proposals/{proposal.pk}")
    assert MOST in page["unasked"]
    assert "Confirmed" in send(page, action=proposal.get_absolute_url(), do="confirm")
    assert policy.version_in_force().source == SHOP


def test_the_commands_state_it_and_need_nobody(shop):
    for action in ("check", "apply"):
        printed = command(action, SHOP)
        assert MOST in printed
        assert FROM_ZERO in printed
    assert "is now in force" in printed
    assert "from zero" not in command("check", SHOP)


def test_apply_asks_at_a_terminal(shop, monkeypatch):
    keyboard, terminal = os.openpty()
    with open(keyboard, "wb", buffering=0) as keys, open(terminal, encoding="utf-8") as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        keys.write(b"\n Yes \n")
        with pytest.raises(CommandError, match="Nothing was applied"):
            command("apply", SHOP)
        assert not policy.version_in_force().matrix.budgets
        assert "[y/N]" in command("apply", SHOP)
        assert "[y/N]" not in command("apply", SHOP.replace("2000", "1999"))
    assert policy.version_in_force().matrix.budgets[1].max == 1999


def test_the_json_schema_takes_the_policy_and_refuses_a_misspelt_key():
    validator = jsonschema_rs.validator_for(checks.json_schema(), validate_formats=True)

    def fits(text):
        return validator.is_valid(json.loads(json.dumps(yaml.safe_load(text), default=str)))

    assert fits(SHOP)
    assert not fits(SHOP.replace("except:", "closed_on:"))


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ("max: 1, per: 90m", "1 call in any 1 hour 30 minutes"),
        ("max: 1234567.50, sum: args.n, per: 7d", "1,234,567.5 (sum of n) in any 7 days"),
        ("max: 5, sum: -args.n, by: args.agent, per: 2h", "5 (sum of -args.n) for each args.agent in any 2 hours"),
        ("max: 5, by: agent, per: month, timezone: UTC", "5 calls for each agent in each calendar month (UTC time)"),
    ],
)
def test_a_limit_in_words(keys, words):
    assert rules.limit(validation.read(f"budgets: [{{name: b, {keys}}}]").budgets[0]) == words


@pytest.mark.parametrize(
    ("hours", "words"),
    [
        ("22:00-06:00", "Every day from 22:00 to 06:00 the next day"),
        ("Sat,Sun 00:00-24:00", "Saturday, Sunday, all day"),
        ("Fri-Mon 9:00-9:30", "Monday, Friday to Sunday from 09:00 to 09:30"),
    ],
)
def test_hours_in_words(hours, words):
    found = validation.read(f"schedules: {{s: {{timezone: UTC, hours: '{hours}'}}}}")
    assert schedules.schedule(found.schedules["s"]) == f"{words} (UTC time)."


@pytest.mark.parametrize(
    ("schema", "words"),
    [
        ("{type: object}", "any arguments"),
        ("{properties: {a: {enum: [1, '1']}, b: false}}", 'a (one of 1, "1"), b (not allowed)'),
        ("{required: [a], additionalProperties: false}", "a (required), no other arguments"),
        ("{properties: {a: {items: {properties: {n: {type: [integer, null]}}}}}}", "a[].n (a whole number or null)"),
        ("{properties: {a: {$ref: '#/$defs/n'}}, $defs: {n: {maximum: 0.10}}}", "a (at most 0.10)"),
        ("{properties: {a: {$ref: '#'}}}", 'a.a ($ref: "#")'),
        ("{oneOf: [{required: [a]}, {required: [b]}]}", 'oneOf: [{"required":["a"]},{"required":["b"]}]'),
    ],
)
def test_a_schema_in_words(schema, words):
    assert words in schemas.schema(validation.read(f"tools: {{t: {{args: {schema}}}}}").tools["t"][0].args)
