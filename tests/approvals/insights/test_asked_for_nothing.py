import pytest
from django.db import transaction

from approvals.cards import services
from approvals.core import policy
from approvals.insights import rules
from approvals.insights.period import Period
from approvals.matrices import backtests, drafts
from approvals.models import Backtest, Draft
from tests.approvals.insights.office import NO_EVIDENCE, NOTES, TROUBLES, matrix
from tests.approvals.web.editor.using import send
from tests.approvals.web.reading import Page, visit


def record(name="notes"):
    return next(each for each in rules.rule_stats(Period.last(7), policy.in_force().matrix) if each.name == name)


def offers(office):
    return [each.hidden_fields for each in office.page().root.part("needless") if each.tag == "form"]


def click(office, offer):
    return Page(office.admin, office.admin.http.post("/insights/draft", data=offer, follow_redirects=True))


def begin_draft(office, source):
    drafts.save(office.ada, source, seen=drafts.for_author(office.ada).digest)


def test_any_one_trouble_rules_a_rule_out(office, monkeypatch):
    monkeypatch.setattr(rules, "PERCENT_WELL", 0)
    office.went_well()
    for name, life in TROUBLES.items():
        assert record().is_needless
        with transaction.atomic():
            life(office)
            assert (record().well, record().is_needless) == (3, False), name
            transaction.set_rollback(True)


def test_cards_without_a_known_good_end_prove_nothing(office):
    office.went_well(2)
    office.submit()
    assert not record().is_needless
    office.decide(office.checked(), "accept")
    assert record().is_needless
    for life in NO_EVIDENCE.values():
        life(office)
    assert (record().well, record().trouble, record().is_needless) == (3, 0, False)


def test_a_covered_card_counts_only_when_it_goes_badly(office):
    office.run(office.decide(office.submit("sync", {"same": 1}), standing={"for": "1h", "uses": 5}))
    office.run(office.submit("sync", {"same": 1}))
    office.run(office.submit("sync", {"same": 1}), "failed")
    assert (record("repeats").asked, record("repeats").well, record("repeats").trouble) == (1, 1, 1)


def test_success_speaks_for_the_revision_that_ran_and_trouble_for_all(office):
    office.run(office.decide(services.revise(office.submit().id, office.body("sync"))))
    services.revise(office.decide(office.submit(), "reject").id, office.body("sync"))
    assert (record().well, record().trouble, record("repeats").well) == (0, 1, 1)


def test_a_widened_rule_starts_again(office):
    office.went_well()
    office.site.apply_matrix(matrix(NOTES | {"reviewers": "finance"}))
    assert record().is_needless
    office.site.apply_matrix(matrix(NOTES | {"tools": ["note", "odd"]}))
    assert not record().is_needless


def test_one_click_drafts_the_rule_as_automatic_and_starts_the_backtest(office):
    office.went_well()
    (offer,), version = offers(office), policy.in_force().version
    assert click(office, offer).path == click(office, offer).path == "/matrix/draft/review"
    rule = drafts.for_author(office.ada).matrix.rules[0]
    assert (rule.name, rule.route, rule.sample, policy.in_force().version) == ("notes", "auto", 0.05, version)
    backtests.run(Backtest.objects.get().id)
    assert Backtest.objects.get().tally.cards == 3
    assert Backtest.objects.get().source == Draft.objects.get().source


def test_a_draft_is_added_to_and_never_overwritten(office):
    office.went_well()
    (offer,) = offers(office)
    for source, words in [(matrix(NOTES | {"count": 2}), "another version of this rule"), ("rules: [", "has a fault")]:
        begin_draft(office, source)
        assert words in click(office, offer)
        assert (Draft.objects.get().source, Backtest.objects.count()) == (source, 0)
    begin_draft(office, "# Mine\n" + matrix(NOTES, {"name": "mine", "tools": ["odd"], "route": "block"}))
    assert "Added to the changes already in your draft" in click(office, offer)
    draft = drafts.for_author(office.ada)
    assert (draft.source[:6], draft.matrix.rules[0].route, draft.matrix.rules[-1].name) == ("# Mine", "auto", "mine")


def test_a_suggestion_that_trouble_has_overtaken_is_refused(office):
    office.went_well()
    (offer,) = offers(office)
    office.decide(office.submit(), "reject")
    assert "no longer suggested" in click(office, offer)
    assert not Draft.objects.exists()


@pytest.mark.parametrize(
    ("cards", "why"),
    [
        ({"tool": "pay", "args": {"same": 1}}, "Their effect needs a person"),
        ({"unknowns": ["Who reads it"]}, "They list unknowns"),
        ({"tool": "sync", "args": {"same": 1}, "unknowns": ["Who reads it"]}, "They list unknowns"),
        ({"tool": "odd", "unknowns": ["Who reads it"]}, "An automatic rule would save nothing"),
    ],
)
def test_a_change_that_would_save_nothing_is_not_offered(office, cards, why):
    office.went_well(**cards)
    listed = office.page()["needless"]
    assert why in listed
    assert "Draft" not in listed
    assert "Write a rule" not in listed


def test_a_second_rule_on_the_same_cards_is_named(office):
    office.went_well()
    office.site.apply_matrix(matrix(NOTES, {"name": "<also>", "tools": ["note"], "route": "approval"}))
    assert "Other rules ask too: <also>" in office.page()["needless"]
    assert offers(office) == []


def test_held_cards_that_repeat_get_standing_approvals_which_then_cover_them(office):
    same = {"args": {"same": 1}, "unknowns": ["Who reads it"]}
    office.went_well(**same)
    assert "could have covered 2 of its latest 3" in office.page()["needless"]
    click(office, *offers(office))
    office.site.apply_matrix(Draft.objects.get().source)
    office.run(office.decide(office.submit(**same), standing={"for": "1h", "uses": 5}))
    assert office.submit(**same).status == "approved"


def test_it_warns_where_held_cards_would_change_reviewers(office):
    office.went_well(2)
    office.went_well(1, unknowns=["Who reads it"])
    listed = office.page()["needless"]
    assert "2 of its latest 3 cards would have needed nobody" in listed
    assert "1 of them would go to the reviewers of the defaults" in listed


def test_the_defaults_lead_to_a_new_rule(office):
    office.went_well(tool="odd")
    needless = office.page().root.part("needless")
    [link] = needless.with_class("button")
    send(visit(office.admin, link.attributes["href"]), name="odd-jobs")
    rule = drafts.for_author(office.ada).matrix.rules[-1]
    assert (rule.route, rule.tools, rule.environments, rule.sample) == ("auto", ("odd",), ("default",), 0.05)


def test_a_rule_drafted_as_automatic_keeps_nothing_that_was_about_asking(office):
    asking = {"note": "A person checks each", "independent": True, "standing_for": "1h", "signed_in_within": "3650d"}
    office.went_well()
    office.site.apply_matrix(matrix(NOTES | asking | {"valid_for": "5m"}))
    click(office, *offers(office))
    rule = drafts.for_author(office.ada).matrix.rules[0].plain()
    assert rule.keys() == {"name", "note", "route", "tools", "sample", "valid_for"}
    assert "only spot checks" in rule["note"]


def test_the_backtest_saves_the_prompts_that_standing_approvals_promised(office):
    for _hour in range(3):
        office.went_well(4, args={"same": 1}, unknowns=["Who reads it"])
        office.clock.advance("61m")
    assert "could have covered 9 of its latest 12" in office.page()["needless"]
    click(office, *offers(office))
    backtests.run(Backtest.objects.get().id)
    assert "Prompts saved: 9." in visit(office.admin, "/matrix/draft/review")["backtest"]
