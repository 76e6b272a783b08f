"""The forms for budgets and schedules, and the fields with which rules use them."""

import pytest
from django.core.exceptions import ValidationError

from admission.analysis import validation
from approvals.web.editor.budget_form import ArgumentOrExpression
from approvals.web.editor.schedule_form import TimeOfDay
from tests.approvals.web.editor.using import REVIEW, RULE, YAML, draft, save, send
from tests.approvals.web.reading import visit
from tests.support.shop import MATRIX

BUDGET, SCHEDULE = "/matrix/draft/budget", "/matrix/draft/schedule"
HTMX = {"HX-Request": "true"}
LIMITED = f"""{MATRIX}  - name: small  # By day only.
    tools: [orders.refund]
    effects: [irreversible_write]
    during: office
    route: auto
    within: [all]
schedules:
  office: {{timezone: Europe/Berlin, hours: [monday-friday 9.00-18.00], except: [2027/1/1]}}  # The shop.
budgets:
  - name: all  # Agreed with finance.
    sum: args.amount
    max: 2000.50
    per: 24h
    escalate: [{{outside: office, to: on-call}}]
tests:
  - {{name: full, card: {{action: {{tool: x}}}}, status: blocked, spent: {{all: 2000}}}}
"""


@pytest.fixture
def limited(root):
    save(visit(root, YAML), source=LIMITED)
    return root


def test_a_new_budget_is_previewed_and_written_exactly(root):
    typed = {"name": "each", "tools": "orders.refund", "sum": "amount", "by": "customer.id", "reviewers": "Finance"}
    typed |= {"max": "12345678901234567.89", "window": "month", "timezone": " europe/berlin"}
    form = visit(root, BUDGET)
    assert "Still to fill in: At most" in form["preview"]
    assert "for each customer.id in each calendar month" in send(form, headers=HTMX, **typed)
    save(form, **typed)
    assert draft(root) == MATRIX + (
        "budgets:\n  - name: each\n    tools: [orders.refund]\n    sum: args.amount\n    by: args.customer.id\n"
        "    max: 12345678901234567.89\n    per: month\n    timezone: Europe/Berlin\n    reviewers: finance\n"
    )
    save(visit(root, f"{BUDGET}?name=each"), window="sliding", per="2 days", over="block", max="0.0000001")
    assert draft(root).endswith("    max: '0.0000001'\n    per: 2d\n    over: block\n")
    save(visit(root, f"{BUDGET}?name=each"), delete="")
    assert draft(root) == MATRIX


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ({"max": "2,000"}, "no unit or comma"),
        ({"max": "2.000"}, "thousands without a dot"),
        ({"max": "-1"}, "below zero"),
        ({"per": ""}, "required"),
        ({"window": "day", "timezone": "Berlin"}, "Europe/Berlin"),
        ({"sum": "amount * 2"}, "amount"),
    ],
)
def test_a_budget_that_could_be_misread_is_refused(root, typed, cause):
    page = send(visit(root, BUDGET), **{"name": "b", "max": "5"} | typed)
    assert page.status == 400
    assert cause in page.root.with_class("errorlist")[0].text


@pytest.mark.parametrize(
    ("shown", "meant"),
    [("amount", "args.amount"), ("agent", "agent"), ("args.agent", "args.agent"), ("args.a-args.b", "args.a-args.b")],
)
def test_an_argument_alone_needs_no_prefix(shown, meant):
    field = ArgumentOrExpression()
    assert (field.clean(shown), field.prepare_value(meant)) == (meant, shown)


def test_a_new_schedule(root):
    typed = {"name": "shop", "timezone": "Asia/Tokyo", "except": "2027/1/1\r\n2027-12-25\uff0c 2027.01.01"}
    form = send(visit(root, SCHEDULE), more="hours", days_0=["0", "1", "2", "4"], end_0="6 pm", **typed)
    assert "Tick the days" in send(form, start_1="22")
    assert "ends when it begins" in send(form, days_1="5", start_1="9", end_1="09:00")
    assert "24.12.2027: Write a date with the year first" in send(form, **{"except": "24.12.2027"})
    save(form, days_1=["5", "6"], start_1="22", end_1="0:00")
    assert draft(root) == MATRIX + (
        "schedules:\n  shop:\n    timezone: Asia/Tokyo\n    hours: ['Mon-Wed,Fri 09:00-18:00', 'Sat,Sun 22:00-24:00']\n"
        "    except: ['2027-01-01', '2027-12-25']\n"
    )
    save(visit(root, f"{SCHEDULE}?name=shop"), days_0=[])
    assert "hours: ['Sat,Sun 22:00-24:00']\n" in draft(root)
    assert "Tick the days" in send(visit(root, f"{SCHEDULE}?name=shop"), days_0=[])


def test_times_are_read_as_people_type_them():
    typed = ["9", "930", "0930", "9.30", "18h30", "12 AM", "12:15pm", "\uff19\uff1a\uff13\uff10", "24:00"]
    read = ["09:00", "09:30", "09:30", "09:30", "18:30", "00:00", "12:15", "09:30", "24:00"]
    assert list(map(TimeOfDay().clean, typed)) == read
    for each in ("25", "9:5", "9:60", "13 pm", "noon"):
        with pytest.raises(ValidationError):
            TimeOfDay().clean(each)


def test_saving_keeps_what_was_not_changed(limited):
    for address in (f"{BUDGET}?name=all", f"{SCHEDULE}?name=office", f"{RULE}?name=small"):
        save(visit(limited, address))
    assert draft(limited) == LIMITED
    save(send(visit(limited, f"{SCHEDULE}?name=office"), more="hours"), days_1="5", start_1="9", end_1="12")
    assert draft(limited) == LIMITED.replace("9.00-18.00]", "9.00-18.00, 'Sat 09:00-12:00']")


def test_a_new_name_reaches_everything_that_used_the_old(limited):
    assert "will not count" in send(visit(limited, f"{BUDGET}?name=all"), name="total")
    save(visit(limited, f"{SCHEDULE}?name=office"), name="desk")
    expected = LIMITED.replace("office", "desk").replace("[all]", "[total]").replace("{all:", "{total:")
    assert draft(limited) == expected.replace("name: all", "name: total")


@pytest.mark.parametrize(
    ("address", "users"),
    [(f"{BUDGET}?name=all", "Rule small Test full"), (f"{SCHEDULE}?name=office", "Budget all Rule small")],
)
def test_what_is_in_use_cannot_be_removed(limited, address, users):
    page = send(visit(limited, address), delete="")
    assert (page.status, "still in use" in page, users in page["used-by"]) == (400, True, True)
    assert draft(limited) == LIMITED


def test_hours_and_budgets_go_with_the_route(limited):
    def small():
        rule = validation.read(draft(limited), tested=False).rules[-1]
        return rule.during, rule.within, [step.plain() for step in rule.escalate or ()]

    assert "both during and outside" in send(visit(limited, f"{RULE}?name=small"), outside="office")
    save(visit(limited, f"{RULE}?name=small"), route="block")
    assert small() == ("office", None, [])
    save(visit(limited, f"{RULE}?name=small"), route="approval", outside_0="office", to_0="on-call")
    assert small() == (None, None, [{"outside": "office", "to": "on-call"}])


def test_a_step_of_the_defaults_can_wait_for_both_a_time_and_the_hours(limited):
    save(visit(limited, "/matrix/draft/defaults"), after_0="10m", outside_0="office", to_0="on-call")
    assert draft(limited) == LIMITED.replace("30m}", "30m, escalate: [{after: 10m, outside: office, to: on-call}]}")


def test_hours_and_budgets_that_another_tab_removed_are_not_dropped_silently(limited):
    form = visit(limited, RULE)
    save(visit(limited, YAML), source=MATRIX)
    page = send(form, name="new", route="auto", during="office", within="all", outside_0="office")
    assert [each.text for each in page.root.with_class("errorlist")] == ["Your draft does not have that any more."] * 3
    assert draft(limited) == MATRIX


def test_an_automatic_rule_is_told_what_it_lacks_to_cover_a_refund(root):
    def advice(**typed):
        preview = send(visit(root, RULE), headers=HTMX, tools="orders.*", route="auto", **typed)
        return [each.text for each in preview.root if each.tag == "a"]

    assert not {"id_during", "id_within", "id_outside_0"} & {x.attributes.get("id") for x in visit(root, RULE).root}
    assert advice() == ["Add a budget first"]
    save(visit(root, YAML), source=LIMITED)
    assert advice() == ["Tick the budgets"]
    assert advice(within="all") == ["Tick the effect"]
    assert advice(within="all", effects="irreversible_write") == []


def test_combining_names_a_budget_that_the_other_admin_removed(shop, root):
    shop.site.apply_matrix(f"{MATRIX}budgets: [{{name: all, max: 5, per: 1d}}]\n")
    save(visit(root, f"{RULE}?name=harmless"), within="all")
    shop.site.apply_matrix(MATRIX)
    page = send(visit(root, REVIEW), way="merge")
    assert "Unknown budget 'all'" in page["faults"]
