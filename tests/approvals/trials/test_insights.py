"""What Insights shows of a trial, and the catalogue entries that are drafted from it."""

import re

import pytest

from approvals.insights import figures, trials
from approvals.insights.period import Period
from approvals.matrices import drafts
from approvals.models import Agent, Draft, User
from tests.approvals.trials.trying import address, call, end_trial, run
from tests.support.shop import MATRIX, codes, note, refund


def ways():
    return dict(figures.days(Period.last(1))[0].ways)


def draft():
    return drafts.for_author(User.objects.get(username="root"))


def offered(root):
    """Returns the key of each tool's fields."""
    page = root.http.get(address("trial_draft")).text
    assert " selected" not in page.partition('id="catalogue"')[2].partition("</form>")[0]
    return {tool: key for key, tool in re.findall(r'name="include" value="(\w+)".*?<code>(.*?)</code>', page, re.S)}


def add(root, effects):
    keys = offered(root)
    fields = {f"effect_{keys[tool]}": effect for tool, effect in effects.items()}
    return root.http.post(address("trial_draft"), data={"include": [keys[tool] for tool in effects], **fields})


def test_it_shows_what_would_have_happened_by_tool_and_cause(trial, root, clock):
    asked = []
    for order in range(3):
        asked.append(run(trial, refund(600, order))["id"])
        clock.advance("1s")
    run(trial, refund(60000))
    run(trial, note())
    first, second = trials.findings(Agent.objects.get(), Period.last(7), 10)
    assert (first.tool, first.would_be, first.cards) == ("orders.refund", "requires_approval", 3)
    assert [str(each) for each in first.examples] == [asked[2], asked[1]]
    assert (second.would_be, second.causes) == ("blocked", [trials.Cause("blocked_by_rule", "no-huge-refunds", None)])
    for path in ("/insights", address("trial")):
        page = root.http.get(path).text
        assert all(each in page for each in ("Rule large-refunds asks", "Rule no-huge-refunds blocks it", asked[2]))
    assert trial.ada.http.get(address("trial")).status_code == 403


def test_its_cards_are_not_counted_as_automatic_or_asked(trial):
    run(trial, note())
    run(trial, refund())
    assert ways() == {"trial": 2}
    assert figures.workloads(Period.last(1))[0].cards == 0


def test_a_card_that_leaves_the_trial_counts_as_what_it_became(trial):
    cards = [trial.waiting(body) for body in (note(), refund(), refund(60000))]
    end_trial()
    assert [trial.status(each) for each in cards] == ["auto_candidate", "requires_approval", "blocked"]
    assert ways() == {"automatic": 1, "asked": 1, "blocked": 1}
    assert trials.of_all_agents(Period.last(1)) == []


def test_without_a_trial_the_page_does_not_mention_one(shop, root):
    shop.waiting()
    assert "trial" not in root.http.get("/insights").text.lower()


def test_the_draft_gets_entries_that_its_calls_fit_and_keeps_the_rest(trial, root):
    source = MATRIX.replace("  orders.note:", "  # Notes are private.\n  orders.note:")
    trial.site.apply_matrix(source)
    calls = [call("stock.set", sku="PRIVATE-1", count=5), call("stock.set", sku="PRIVATE-2", count=1.5, why="x")]
    for body in (*calls, note("PRIVATE"), call("*") | {"effect": "read_only"}, call("left.out")):
        run(trial, body)
    assert add(root, {"stock.set": "reversible_write", "orders.note": "external", "*": "external"}).status_code == 302
    saved = draft()
    assert all(line in saved.source for line in source.splitlines() if "orders.note" not in line)
    assert "PRIVATE" not in saved.source
    entries = {
        name: (each.effect, each.args and each.args.get("required")) for name, [each] in saved.matrix.tools.items()
    }
    assert entries == {
        "orders.read": ("read_only", None),
        "orders.note": ("reversible_write", ["order", "text"]),
        "orders.refund": ("irreversible_write", None),
        "stock.set": ("reversible_write", ["sku", "count"]),
        "[*]": ("external", None),
    }
    assert list(offered(root)) == ["left.out"]
    trial.site.apply_matrix(saved.source)
    end_trial()
    assert [trial.bot.submit(each)["status"] for each in calls] == ["auto_candidate"] * 2
    assert codes(trial.bot.submit(call("stock.set", sku="a", count="5"))) == ["args_invalid"]


@pytest.mark.parametrize(
    "entry",
    [
        "  sql:\n    when: |-  # Only this is safe.\n      args.text == 'a'\n\n    effect: read_only  # So far.\n",
        "  sql: {when: args.text == 'a',  # Only this is safe.\n    effect: read_only}\n",
    ],
)
def test_an_entry_with_a_condition_stays_as_it_is(trial, root, entry):
    trial.site.apply_matrix(MATRIX.replace("tools:\n", "tools:\n" + entry, 1))
    run(trial, call("sql", text="b"))
    add(root, {"sql": ""})
    kept, new = draft().matrix.tools["sql"]
    assert (kept.effect, kept.args, new.effect, new.args["required"]) == ("read_only", None, None, ["text"])
    assert "# Only this is safe." in draft().source


def test_the_admin_must_choose_each_effect_whatever_the_agent_claims(trial, root):
    run(trial, call("stock.set") | {"effect": "read_only"})
    for effect in ("", "harmless"):
        answer = add(root, {"stock.set": effect})
        assert (answer.status_code, "Choose what it does" in answer.text) == (400, True)
    assert not Draft.objects.exists()
    assert trial.ada.http.get(address("trial_draft")).status_code == 403


def test_erased_cards_are_left_out(trial, root):
    run(trial, call("stock.set", sku="a"))
    for body in (call("stock.set", sku="b", confidential="PRIVATE"), call("gone")):
        erased = run(trial, body)["id"]
        root.http.post(f"/cards/{erased}/erase", data={"reason": "Leak", "understood": "on"})
    assert list(offered(root)) == ["stock.set"]
    for path in (address("trial"), address("trial_draft")):
        assert not re.search("confidential|PRIVATE", root.http.get(path).text)
