"""Reads a person's groups from the claims of an identity provider, in the shapes that providers give them."""

from collections.abc import Iterator, Mapping
from typing import Any

from admission.base.errors import Forbidden
from admission.base.reasons import gettext_noop as _, reason


def find(claims: Mapping[str, Any], name: str) -> Any:
    """Returns a claim by its whole name, which may be a URL, or else by a path such as realm_access.roles."""
    if name in claims:
        return claims[name]
    value: Any = claims
    for step in name.split("."):
        value = value.get(step) if isinstance(value, Mapping) else None
    return value


def is_true(value: object) -> bool:
    """Reads a boolean claim, which some providers send as text."""
    return value is True or value == "true"


def groups(claims: Mapping[str, Any], name: str) -> frozenset[str]:
    """Returns the groups in a claim. A missing claim means none, since many providers omit an empty one.

    Raises `Forbidden` if the groups are unknown. Taking that for none would remove the person from theirs.
    """
    value = find(claims, name)
    if value is None and _is_overage(claims, name):
        text = _(
            "You are in too many groups for the provider to list them, so your access cannot be checked. "
            "Nothing has been changed. Tell an admin."
        )
        raise Forbidden(reason("groups_left_out", text))
    if isinstance(value, bool | float):
        text = _("The provider's list of your groups cannot be read. Nothing has been changed. Tell an admin.")
        raise Forbidden(reason("groups_unreadable", text))
    if name == "email" and not is_true(claims.get("email_verified", True)):
        return frozenset()
    return frozenset(group for each in (value if isinstance(value, list) else [value]) for group in _group_names(each))


def _is_overage(claims: Mapping[str, Any], name: str) -> bool:
    """Detects Entra's group overage: above 200 groups, it sends a pointer or a flag in their place."""
    distributed = claims.get("_claim_names")
    has_pointer = isinstance(distributed, Mapping) and name in distributed
    return has_pointer or (name == "groups" and is_true(claims.get("hasgroups")))


def _group_names(item: object) -> Iterator[str]:
    if isinstance(item, Mapping):
        # Zitadel maps each role to the organisations that grant it.
        yield from (group for group, granted in item.items() if isinstance(granted, Mapping) or is_true(granted))
    elif isinstance(item, str | int) and not isinstance(item, bool):
        yield str(item)
