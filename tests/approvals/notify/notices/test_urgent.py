"""The notice of an urgent card waits for no digest."""

from django.utils import timezone

from approvals.models import Receiver
from approvals.notify import delivery, dispatch, outbox
from tests.support.cards import matrix_with, plain_card

URGENT = {"name": "hurry", "route": "approval", "priority": "urgent", "tools": ["refund"]}


def test_an_urgent_card_ends_the_rest_and_leads_the_message(shop, team, smtp, heard):
    shop.site.apply_matrix(matrix_with(URGENT))
    robot = shop.site.agent("robot")
    robot.submit(plain_card())
    assert heard()
    for _card in range(4):
        robot.submit(plain_card() | {"expires_in": "1h"})
    assert heard("1s") == {}
    urgent = robot.submit(plain_card("refund"))["id"]
    assert set(heard("1s").values()) == {"News of 5 cards"}
    text = smtp.to("ada")[0].get_content()
    assert next(word for word in text.split() if "/cards/" in word).endswith(urgent)
    assert text.count("It is urgent.") == 1
    robot.submit(plain_card())
    assert heard("1s") == {}

    robot.submit(plain_card("refund"))
    dispatch.dispatch()
    assert max(at for _kind, at in outbox.next_deliveries()) <= timezone.now()
    assert all(delivery.lease(each) for each in Receiver.objects.all())
    assert outbox.next_receivers("email", timezone.now(), most=9) == []
