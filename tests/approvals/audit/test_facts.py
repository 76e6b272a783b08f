"""Looked-up facts are in the chain, can be erased, and reach no agent."""

import logging

import pytest
import yaml

from admission.state.events import EventType
from approvals.audit import verify, verify_card
from approvals.audit.chain import Broken, Walk
from approvals.cards import erasure, sweep
from approvals.core import changes
from approvals.models import Card, Content, Delivery, LookedUp
from approvals.notify import dispatch, webhooks
from tests.approvals.audit.test_chain import as_the_database_s_owner
from tests.approvals.audit.test_erasure import MARK, erase, tables_with_the_mark, verify_everywhere
from tests.support.looking_up import NOT_MORE_THAN_PAID, matrix, read_due

TOTAL = 918273
SHOW = {"title": "Refund {args.amount} to {facts.order.customer.name} of {facts.order.total}"}


@pytest.fixture
def story(orders, clock, settings, caplog):
    """Returns the ids of cards that went through all that a lookup can do, and every answer that the agent got."""
    caplog.set_level(logging.DEBUG)
    policy = yaml.safe_load(matrix(show=SHOW))
    failing = {"name": "fails", "when": "args[facts.order.customer.name] > int(facts.order.customer.name)"}
    policy["rules"].append(NOT_MORE_THAN_PAID | failing | {"route": "approval"})
    budget = {"name": "each", "tools": ["orders.refund"], "per": "1d", "max": 50, "reviewers": "reviewers"}
    policy["budgets"] = [budget | {"by": "facts.order.customer.name", "sum": "args.amount"}]
    orders.site.apply_matrix(yaml.safe_dump(policy))
    settings.WEBHOOK_PRIVATE_HOSTS = ["localhost"]
    topics = tuple(f"card.{each}" for each in EventType)
    webhooks.add(None, webhooks.Terms("all", None, topics), "http://localhost/never-sent")
    agent, service, heard = orders.agent, orders.service, []
    agent.http.event_hooks = {"response": [lambda response: heard.append(f"{response.headers} {response.read()}")]}
    service.add_order(7, TOTAL, customer={"name": MARK})

    blocked, changed = orders.refund(TOTAL + 1000), orders.approved()
    service.refund(7, 1)
    agent.preflight(changed["id"], expect=409)
    orders.ada.decide(changed["id"], "approve", acknowledged=True)
    service.mode = lambda handler: handler.answer(200, f"{MARK} {TOTAL}".encode())
    agent.preflight(changed["id"], expect=503)
    service.mode = None
    agent.preflight(changed["id"])
    service.refund(7, 100)
    assert agent.report(changed["id"])["confirmation"] == "confirmed"
    unseen = agent.report(orders.admitted(3)["id"])
    clock.advance("61s")
    read_due()
    sweep.sweep()
    assert agent.read(unseen["id"])["unsettled"]
    orders.ada.post(f"cards/{unseen['id']}/observations", {"effect": "not_happened", "summary": "Looked"})
    ids = [each["id"] for each in (blocked, changed, unseen)]
    for card_id in ids:
        agent.events(card_id)
    agent.get("cards")
    dispatch.dispatch_backlog()
    return ids, heard


def test_no_fact_is_in_an_answer_a_webhook_or_the_log(story, caplog):
    _ids, heard = story
    sent = list(Delivery.objects.values_list("body", flat=True))
    logged = [each.getMessage() for each in caplog.get_records("setup")]
    assert len(sent) > 10
    assert [each for each in (*heard, *sent, *logged) if MARK in each or str(TOTAL) in each] == []
    assert MARK in verify_everywhere()


@pytest.mark.parametrize("by_age", [False, True])
def test_erasure_leaves_no_fact_anywhere(story, orders, clock, by_age):
    ids, _heard = story
    assert "approvals_content" in tables_with_the_mark()
    if by_age:
        with changes.changing():
            erasure.set_retention(None, 3)
        for _ in range(2):
            clock.advance("4d")
            sweep.sweep()
        assert erasure.erase_old(seconds=30) == len(ids)
    else:
        for card_id in ids:
            erase(card_id)
    assert (tables_with_the_mark(), MARK in verify_everywhere()) == (set(), False)
    root = orders.site.person("root", admin=True)
    for path in ["/history", *(each % card for card in ids for each in ("/cards/%s", "/cards/%s/record"))]:
        answer = root.http.get(path)
        assert (answer.status_code, MARK in answer.text) == (200, False), path


def _inserted(card):
    (content := Content.of({"facts": {}})).save()
    LookedUp.objects.create(card=card, seq=1, is_after=True, content=content, at=card.created_at)


TAMPERINGS = {
    "a value": lambda card: Content.objects.filter(id=card.looked_up_id).update(text='{"facts":{}}'),
    "the card's facts": lambda card: Card.objects.update(looked_up=card.readings.get(is_after=True).content),
    "no facts on the card": lambda card: Card.objects.update(looked_up=None),
    "a deleted reading": lambda card: card.readings.filter(is_after=True).delete(),
    "an inserted reading": _inserted,
    "who observed": lambda card: card.observations.update(by_server=False),
}


@pytest.mark.parametrize("tampering", TAMPERINGS)
def test_verify_notices_a_change_to_the_facts(orders, tampering):
    card = Card.objects.get(id=orders.paid()["id"])
    dispatch.dispatch_backlog()
    with as_the_database_s_owner():
        TAMPERINGS[tampering](card)
    with pytest.raises(Broken):
        verify.verify(Walk())
    findings = {each.finding for each in verify_card.checked(verify_card.own(card))}
    assert verify_card.Finding.CHANGED in findings or not verify_card.is_complete(card)
