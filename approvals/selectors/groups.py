"""Groups, under their present and former names."""

from django.conf import settings
from django.db.models import Exists, OuterRef, Q, QuerySet

from admission.admin.references import Use, named_by
from approvals.models import Audience, Card, Group
from approvals.selectors import accounts, policy


def present() -> QuerySet[Group]:
    return Group.objects.filter(renamed_to=None).order_by("name")


def present_names() -> dict[str, str]:
    """For each name that a group has or had, the one that it has."""
    return {name: renamed or name for name, renamed in Group.objects.values_list("name", "renamed_to__name")}


def use_of(group: Group) -> Use:
    names = group.names
    asked = Audience.objects.filter(card=OuterRef("pk"), group__in=names, current=True)
    mapped = [name for _value, name in settings.OIDC.groups] if settings.OIDC else []
    return Use(
        names_in_matrix=tuple(sorted(names & named_by(policy.in_force().matrix))),
        cards=Card.objects.filter(Q(needs_attention=True) | Q(awaits_acceptance=True), Exists(asked)).count(),
        invitations=sum(not names.isdisjoint(link.groups) for link in accounts.open_links()),
        is_mapped=any(accounts.spelt_as_known(name, names) for name in mapped),
    )
