"""A person is shown what changed since they last had the card, however many revisions came between."""

from tests.approvals.web.reading import visit
from tests.support.shop import charges, refund


def answering(amount, *requests):
    return refund(amount, evidence=[charges(answers=list(requests))])


def changes(person, card_id, query=""):
    return visit(person, f"/cards/{card_id}{query}")["changes"]


def test_a_change_in_an_earlier_revision_is_shown_to_whoever_asked_for_evidence(shop):
    card_id = shop.waiting(refund(100))
    shop.ada.decide(card_id, "request_evidence", items=["The invoice", "The ticket"])
    shop.bot.revise(card_id, answering(490, "r1"))
    # A look in passing does not hide the change from the decision that follows.
    changes(shop.ada, card_id)
    shop.bot.revise(card_id, answering(490, "r1", "r2"))

    for _reload in range(2):
        shown = changes(shop.ada, card_id)
        assert all(words in shown for words in ("since revision 1", "which you last decided on", "100", "490"))
        assert "The action is the same" not in shown


def test_each_person_is_shown_the_changes_since_their_own_last_look(shop):
    card_id, lin = shop.waiting(refund(100)), shop.site.person("lin")
    shop.bot.revise(card_id, refund(250))
    changes(lin, card_id)
    shop.bot.revise(card_id, refund(310))
    shop.bot.revise(card_id, refund(310, title="Please"))

    for _reload in range(2):
        lins, adas = changes(lin, card_id), changes(shop.ada, card_id)
        assert all(words in lins for words in ("since revision 2", "you last saw", "250", "310"))
        assert all(words in adas for words in ("since revision 1", "100", "310"))


def test_an_action_that_was_changed_back_is_a_change_to_whoever_saw_the_other(shop):
    card_id = shop.waiting(refund(400))
    shop.ada.decide(card_id, "request_evidence", items=["The invoice", "The ticket"])
    shop.bot.revise(card_id, answering(55, "r1"))
    changes(shop.ada, card_id)
    shop.bot.revise(card_id, answering(400, "r1", "r2"))

    shown = changes(shop.ada, card_id)
    assert all(words in shown for words in ("since revision 2", "55", "400"))


def test_every_revision_can_be_compared_and_read_whole(shop):
    card_id = shop.waiting(refund(100))
    shop.bot.revise(card_id, refund(250, intent="The second story"))
    shop.bot.revise(card_id, refund(310))

    links = [
        each.attributes["href"]
        for each in visit(shop.ada, f"/cards/{card_id}").root.part("revisions")
        if each.tag == "a"
    ]
    assert [each.rpartition("since=")[2] for each in links] == ["1#changes", "2#changes"]
    page = visit(shop.ada, f"/cards/{card_id}?since=2")
    assert "since revision 2" in page["changes"]
    assert all(words in page["earlier-revision"] for words in ("250", "The second story"))
    for nonsense in ("3", "0", "99999999999999999999999", "two"):
        assert "since revision 1" in changes(shop.ada, card_id, f"?since={nonsense}")
