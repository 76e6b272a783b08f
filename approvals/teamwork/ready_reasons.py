"""The admins' list of reasons for rejecting. It grants no right, so a change waits for no second admin."""

from django.db.models import QuerySet

from admission import teamwork
from approvals.core import changes, transactions
from approvals.db.prepared import prepared
from approvals.models import Author, ReadyReason


@prepared
def texts() -> QuerySet[ReadyReason, str]:
    return ReadyReason.objects.order_by("id").values_list("text", flat=True)


def replace(author: Author, typed: str) -> None:
    reasons = teamwork.ready_reasons(typed)
    with transactions.writing(changes_policy=True):
        changes.check_admin(author)
        if reasons != texts():
            ReadyReason.objects.all().delete()
            ReadyReason.objects.bulk_create(ReadyReason(text=each) for each in reasons)
            changes.record("ready_reasons_set", author, reasons=reasons)
