"""Searches, exports and the erase page find what a card's page shows."""

import csv
import io
import json

import pytest
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from approvals.cards import erasure
from approvals.db import backward_scan
from approvals.models import SearchText, User
from tests.approvals.web.reading import visit
from tests.approvals.web.test_history import export, found
from tests.support.shop import MATRIX, card, note, refund


@pytest.fixture
def root(shop):
    return shop.site.person("root", [], admin=True)


@pytest.fixture
def ended(shop):
    """A card for each way of ending."""
    bot, ada = shop.bot, shop.ada
    shop.site.apply_matrix(
        MATRIX.replace("irreversible_write, targets", "irreversible_write, editable: amount, targets")
    )
    cards = {name: shop.waiting(refund(order=order, scope={})) for order, name in enumerate(["rejected", "done"], 1001)}
    ada.decide(cards["rejected"], "request_evidence", items=["The bank's statement"])
    ada.decide(cards["rejected"], "reject", reason="Too early", suggestion="A voucher")
    ada.decide(cards["done"], "take_over", reason="Mine")
    ada.decide(cards["done"], "finish_takeover", reason="Paid in cash", result="done")
    for order, result in enumerate(["failed", "unknown"], 1):
        cards[result] = shop.admitted(refund(order=order))
        bot.report(cards[result], result, detail=f"Gateway said {result}")
    ada.post(f"cards/{cards['unknown']}/observations", {"effect": "happened", "summary": "Seen in the ledger"})
    cards["automatic"] = shop.waiting(note("ГРУЗ на Straße", order=3))
    bot.preflight(cards["automatic"])
    bot.report(cards["automatic"])
    cards["edited"] = shop.waiting(refund(order=4, editable=True))
    shop.approve(cards["edited"], args={"order": 4, "amount": 60})
    options = [{"id": "a", "label": "By post"}, {"id": "b", "label": "By courier"}]
    cards["chosen"] = shop.waiting({"kind": "choice", "environment": "test", "options": options})
    ada.decide(cards["chosen"], "choose", option="b")
    return cards


WORDS = {
    "orders/1001": ["rejected"],
    "voucher": ["rejected"],
    "bank's statement": ["rejected"],
    "cash": ["done"],
    "gateway": ["unknown", "failed"],
    "ledger": ["unknown"],
    "груз STRASSE": ["automatic"],
    "harmless": ["automatic"],
    "courier ada": ["chosen"],
    "BOT voucher": ["rejected"],
    "tool": [],
    "observed_at": [],
}


def check_search_by_words(root, ended):
    for words, names in WORDS.items():
        assert found(root, q=words) == [ended[name] for name in names], words
    assert found(root, q=ended["done"][:8]) == [ended["done"]]


def check_filter_by_ending(root, ended):
    for status, names in {
        "approved": ["edited", "unknown", "failed"],
        "auto_candidate": ["automatic"],
        "succeeded": ["automatic"],
        "failed": ["failed"],
        "unknown": ["unknown"],
        "happened": ["unknown"],
        "done": ["done"],
        "abandoned": [],
    }.items():
        assert found(root, status=status) == [ended[name] for name in names], status


def test_cards_from_before_the_searchable_text_are_given_it(root, ended):
    SearchText.objects.all().delete()
    loader = MigrationExecutor(connection).loader
    [key] = [each for each in loader.disk_migrations if each[1].endswith("fill_search_texts")]
    loader.disk_migrations[key].operations[0].code(loader.project_state(key).apps, connection.schema_editor())
    for words, names in WORDS.items():
        assert found(root, q=words) == [ended[name] for name in names], words


def check_search_after_erasure(root, ended):
    for name in ("rejected", "unknown"):
        erasure.erase(ended[name], User.objects.get(username="root"), "Asked for by the customer")
    assert found(root, q="orders/1001") == found(root, q="ledger") == []
    assert found(root, q="voucher orders.refund customer") == [ended["rejected"]]


def check_exports(root, ended):
    rows = {row["id"]: row for row in csv.DictReader(io.StringIO(export(root, "csv"), newline=""))}
    records = {each["id"]: each for each in json.loads(export(root, "json"))}
    for name, column, cell in [
        ("rejected", "evidence_requests", "ada: The bank's statement"),
        ("rejected", "suggestions", "ada: A voucher"),
        ("rejected", "targets", "orders/1001"),
        ("rejected", "rules", "defaults"),
        ("rejected", "matrix_version", "3"),
        ("rejected", "decided_at", records[ended["rejected"]]["decisions"][-1]["at"]),
        ("automatic", "decided_at", ""),
        ("done", "takeover_result", "done"),
        ("failed", "report", "Gateway said failed"),
        ("unknown", "observations", "ada: happened. Seen in the ledger"),
        ("chosen", "chosen_option", "b: By courier"),
    ]:
        assert rows[ended[name]][column] == cell, column
    [edit] = records[ended["edited"]]["edits"]
    assert (edit["by"], edit["before"], edit["after"]) == ("ada", {"amount": 100}, {"amount": 60})
    assert json.loads(rows[ended["edited"]]["edits"]) == [edit]
    assert records[ended["unknown"]]["observations"][0]["summary"] == "Seen in the ledger"
    assert records[ended["done"]]["takeover"] == {"by": "ada", "result": "done"}
    assert records[ended["chosen"]]["chosen_option"] == "b"


def test_history_finds_filters_and_exports_what_the_page_shows(root, ended):
    check_search_by_words(root, ended)
    check_filter_by_ending(root, ended)
    check_exports(root, ended)
    check_search_after_erasure(root, ended)


def listed_copies(page):
    links = (each.attributes.get("href", "") for each in page.root.part("same-values") or ())
    return [link.split("/")[2] for link in links if link]


def test_the_erase_page_finds_the_same_values_under_another_tool_environment_or_agent(shop, root, capsys):
    key = "sk-Live9aaaabbbbccccdddd"
    leaky = shop.waiting(card("orders.refund", {"order": 1, "amount": 5, "pin": 4711}, intent=f"Paid with {key} today"))
    with_pin = shop.waiting(note("The PIN is 4711", environment="test"))
    with_key = shop.site.agent("other", ["production"]).submit(note(f"curl -H 'X: {key}'"))["id"]
    shop.waiting(note("Nothing alike"))
    page = visit(root, f"/cards/{leaky}/erase")
    assert listed_copies(page) == [with_key, with_pin]
    assert key not in page["same-values"]
    # The list is below the button, where a phone does not show it, and cannot be looked up afterwards.
    assert "open its cards before you erase this one" in page["erase"]
    erasure.erase(with_pin, None, "Leak")
    assert listed_copies(visit(root, f"/cards/{leaky}/erase")) == [with_key]
    call_command("erase", leaky, "--reason", "Leak")
    assert f"The value of 'intent' is also on {with_key}." in capsys.readouterr().err


def test_a_common_value_hides_no_rare_one_and_a_search_cut_short_says_so(shop, root, monkeypatch):
    monkeypatch.setattr(backward_scan, "IDS", 3)
    oldest = shop.waiting(note("9931"))
    for order in range(13):
        shop.waiting(note("common", order=order))
    leaky = shop.waiting(card("orders.note", {"order": 1, "text": "common", "pin": "9931"}))
    page = visit(root, f"/cards/{leaky}/erase")
    assert (len(listed_copies(page)), listed_copies(page)[-1]) == (11, oldest)
    assert ("There are more" in page, "Only the latest" in page) == (True, False)
    monkeypatch.setattr(backward_scan, "SECONDS", 0)
    assert "Only the latest cards were compared" in visit(root, f"/cards/{leaky}/erase")
