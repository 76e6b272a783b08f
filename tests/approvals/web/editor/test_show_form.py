import pytest

from approvals.matrices import drafts
from tests.approvals.web.editor.using import draft, publish_draft, save, send
from tests.approvals.web.reading import visit
from tests.support.cards import plain_card
from tests.support.titled import MATRIX

REFUND, PAY = "/matrix/draft/show?name=orders.refund", "/matrix/draft/show?name=pay"
LIVE = {"HX-Request": "true"}


@pytest.fixture
def root(site, shop_service):
    shop_service.connect(site)
    site.apply_matrix(MATRIX)
    return site.person("root", admin=True)


def show(root, tool):
    written = drafts.read(draft(root))[0].tools[tool][0].show
    return written and written.plain()


def test_the_preview_uses_a_real_card_once_there_is_one(site, root):
    assert "Refund 120.50 EUR to example" in visit(root, REFUND)
    site.agent().submit(plain_card("orders.refund", order=7, amount=80))
    page = visit(root, REFUND)
    assert "Refund 80.00 EUR to Ann Example" in page
    live = send(page, headers=LIVE, title="Repay {args.amount} of {facts.order.totl}", currency_0="usd")
    assert "Repay 80.00 USD of missing" in live
    assert "Nearest: facts.order.total" in live
    assert "names one value" in send(page, headers=LIVE, title="Repay {amount}")


def test_saving_changes_only_what_was_changed(root):
    save(visit(root, REFUND))
    assert draft(root) == MATRIX
    save(visit(root, REFUND), label_2="Total")
    assert draft(root) == MATRIX.replace("Paid", "Total")


def test_a_new_order_of_the_fields_can_be_saved_and_published(root):
    save(send(visit(root, REFUND), more="up-2"))
    assert list(show(root, "orders.refund")["fields"]) == ["args.amount", "facts.order.total", "args.order"]
    publish_draft(root)
    exported = root.http.get("/matrix/export").text
    assert exported.index("label: Paid") < exported.index("label: Order")


def test_a_table_and_its_columns_are_rows_and_all_can_be_removed(root):
    table = {"path_0": " args.rows ", "as_0": "table", "currency_0": "left over"}
    column = {"path_1": "args.rows[].sum", "as_1": "money", "currency_1": "eur", "minor_units_1": "on"}
    save(visit(root, PAY), title="Pay {args.rows}", **table, **column)
    columns = {"sum": {"as": "money", "currency": "EUR", "minor_units": True}}
    assert show(root, "pay") == {
        "title": "Pay {args.rows}",
        "fields": {"args.rows": {"as": "table", "columns": columns}},
    }
    assert "Pay 2 rows" in visit(root, PAY)
    save(visit(root, PAY), delete="")
    assert show(root, "pay") is None


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ({"path_0": "amount"}, "Name a value as args.amount"),
        ({"path_1": "args.amount"}, "already has a row"),
        ({"path_3": "", "label_3": "Forgotten"}, "Must not be empty"),
        ({"link_1": "https://{args.order}/"}, "fixed host"),
        ({"path_0": "args.rows[].sum"}, "after that of its table"),
    ],
)
def test_a_mistake_is_named_and_not_saved(root, typed, cause):
    page = send(visit(root, REFUND), **typed)
    assert (page.status, cause in page, draft(root)) == (400, True, MATRIX)


def test_there_is_no_page_without_an_entry(root):
    for query in ("", "?name=other", "?name=pay&place=1"):
        assert root.http.post(f"/matrix/draft/show{query}", data={"title": "Pay"}).status_code == 302


def test_a_mail_of_separate_arguments_is_made_up_too(root):
    live = send(visit(root, PAY), headers=LIVE, path_0="args", as_0="email")
    assert "ann@example.com" in live
