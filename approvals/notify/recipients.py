"""Finds the addresses that get notices, and the person or group behind each."""

from collections import defaultdict
from collections.abc import Sequence

from django.db.models import QuerySet

from admission.accounts.roles import Right
from admission.routing.audience import Recipient, sees_every_card
from approvals.models import ChannelKind, Receiver, User


def of_notices() -> QuerySet[Receiver]:
    return Receiver.objects.filter(kind__in=(ChannelKind.EMAIL, ChannelKind.APPRISE)).select_related("person", "group")


def listeners(receivers: Sequence[Receiver]) -> list[tuple[Receiver, Recipient]]:
    """Pairs each receiver with its recipient. It leaves out people who are deactivated, away or lapsed."""
    groups: dict[int | None, set[str]] = defaultdict(set)
    memberships = User.groups.through.objects.filter(user__in={each.person_id for each in receivers if each.person_id})
    for person_id, *names in memberships.values_list("user", "group__name", "group__former_names__name"):
        groups[person_id].update(filter(None, names))
    pairs = []
    for receiver in receivers:
        if receiver.group:
            pairs.append((receiver, Recipient(frozenset(receiver.group.names))))
        elif (person := receiver.person) and person.is_active and not (person.is_away or person.lapsed_at):
            deciding = frozenset(groups[person.pk] if Right.REVIEW in person.rights else ())
            pairs.append((receiver, Recipient(deciding, person.username, sees_every_card(person.rights))))
    return pairs
