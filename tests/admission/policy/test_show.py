import pytest

from admission.analysis import show_lint
from admission.base.errors import Invalid
from admission.card.document import Card
from admission.policy import catalogue
from admission.policy.matrix import Matrix
from admission.policy.show import Show, ShownField, roots_of


@pytest.mark.parametrize(
    ("show", "cause"),
    [
        ({"title": "Refund {amount}"}, "names one value"),
        ({"title": "Refund {args.amount"}, "names one value"),
        ({"title": "{args.text}"}, "words of your own"),
        ({"title": "Pay" + " {args.a}" * 9}, "at most 8"),
        ({"title": "x" * 201}, "200 characters"),
        ({"fields": {"amount": {}}}, "args.amount"),
        ({"fields": {"args.a": {"currency": "EUR"}}}, "as: money"),
        ({"fields": {"args.a": {"as": "money", "currency": "euros"}}}, "such as EUR"),
        ({"fields": {"args.a": {"as": "money", "minor_units": True}}}, "need a currency"),
        ({"fields": {"args.a": {"as": "table", "columns": {"b": {"as": "sql"}}}}}, "A column"),
        ({"fields": {"args.a": {"link": "javascript:alert(1)"}}}, "fixed host"),
        ({"fields": {"args.a": {"link": "https://{args.a}.example/"}}}, "fixed host"),
        ({"fields": {"args.a": {"link": "https://shop.example{args.a}"}}}, "fixed host"),
        ({"fields": {"args.a": {"link": "https://ann:pw@shop.example/"}}}, "fixed host"),
        ({"fields": {"args.a": {"link": "https://shop.example/?{args.a}=1"}}}, "only be a value"),
    ],
)
def test_a_mistake_is_named(show, cause):
    with pytest.raises(Invalid) as refusal:
        Show.parse(show)
    assert cause in refusal.value.errors[0].detail


def test_other_spellings_mean_the_same():
    typed = {"title": " Pay\n{args.a} ", "fields": {"{args.a}": {"as": "Money", "currency": "eur"}, "args.b": "B"}}
    fields = {"args.a": {"as": "money", "currency": "EUR"}, "args.b": {"label": "B"}}
    assert Show.parse(typed).plain() == {"title": "Pay {args.a}", "fields": fields}


@pytest.mark.parametrize(
    ("order", "encoded"),
    [(7, "7"), ("a/b?c#d&e", "a%2Fb%3Fc%23d%26e"), ("@x", "%40x"), ("..", None), ("%2e%2e", None), ([7], None)],
)
def test_a_value_fills_one_part_of_a_link(order, encoded):
    for link in ("https://shop.example/o/{args.o}?id={args.o}", "http://shop.example:81/#/o/{args.o}"):
        filled = ShownField.parse({"link": link}).link_in(roots_of({"o": order}, None))
        assert filled == (encoded and link.replace("{args.o}", encoded))


@pytest.mark.parametrize(("args", "title"), [({"n": 9}, "Large"), ({"n": 1}, "Own"), ({}, "Own")])
def test_the_most_specific_entry_that_certainly_applies_gives_the_title(args, title):
    own = {"show": {"title": "Own", "fields": {"args.n": "Own"}}}
    any_tool = {"show": {"title": "Any", "fields": {"args.m": "Any", "args.n": "Any"}}}
    matrix = Matrix.parse({"tools": {"*": any_tool, "pay": [own, {"when": "args.n > 5", "show": {"title": "Large"}}]}})
    show = catalogue.show_for(Card.parse({"action": {"tool": "pay", "args": args}}), "robot", matrix)
    assert show.title == title
    assert [(path, each.label) for path, each in show.fields.items()] == [("args.n", "Own"), ("args.m", "Any")]


def test_a_path_that_the_schema_or_the_lookups_lack_is_warned_of():
    entry = {
        "args": {"properties": {"amount": {}, "meta": {}}},
        "lookups": {"order": {"connection": "shop", "path": "/o", "keep": ["total", "customer.name"]}},
        "show": {
            "title": "Pay {args.amuont} {args.meta.any} {facts.order.customer} {facts.order.total.net}",
            "fields": {"args.amount": {"as": "money", "currency": "facts.order.totl"}, "args": {"as": "email"}},
        },
    }
    assert [each.message for each in show_lint.warnings(Matrix.parse({"tools": {"pay": entry}}))] == [
        "The display of pay reads args.amuont, which its schema does not list. Nearest: args.amount.",
        "The display of pay reads facts.order.totl, which none of its lookups keeps. Nearest: facts.order.total.",
    ]
