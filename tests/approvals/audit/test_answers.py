"""The value of an answer is in the audit chain."""

from approvals.models import Content, Decision
from tests.approvals.audit.test_chain import fault_in_database, position_of, tampering_that_is_undone
from tests.approvals.audit.test_erasure import verify_everywhere


def test_a_changed_or_detached_answer_breaks_the_chain(shop):
    card_id = shop.waiting({"kind": "question", "environment": "production", "question": "Which?", "schema": {}})
    shop.ada.decide(card_id, "answer", value="kumquat")
    assert "kumquat" in verify_everywhere()
    named = f"ecord {position_of('decided')} "
    with tampering_that_is_undone():
        Content.objects.filter(id=Decision.objects.get().content_id).update(text='{"value":"quince"}')
        assert named in fault_in_database()
    with tampering_that_is_undone():
        Decision.objects.update(content=None)
        assert named in fault_in_database()
