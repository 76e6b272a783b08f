"""Reads a person's groups from the claims of an identity provider, in the shapes that providers give them."""

from collections.abc import Iterator, Mapping
from typing import Any

from admission.base.errors import Forbidden
from admission.base.reasons import gettext_noop as _
from admission.base.reasons import reason


def find(claims: Mapping[str, Any], name: str) -> Any:
    """By its whole name, which may be an address, or else by a path such as realm_access.roles."""
    if name in claims:
        return claims[name]
    found: Any = claims
    for step in name.split("."):
        found = found.get(step) if isinstance(found, Mapping) else None
    return found


def is_true(value: object) -> bool:
    """Some providers send a boolean as text."""
    return value is True or value == "true"


def groups(claims: Mapping[str, Any], name: str) -> frozenset[str]:
    """Many providers leave the claim out for someone in no group, so a missing claim means none.

    Raises `Forbidden` if the groups are unknown. Taking that for none would remove the person from theirs.
    """
    value = find(claims, name)
    if value is None and _is_held_back(claims, name):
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
    return frozenset(group for each in (value if isinstance(value, list) else [value]) for group in _named_by(each))


def _is_held_back(claims: Mapping[str, Any], name: str) -> bool:
    """Above 200 groups, Entra sends a pointer to them or a flag in their place."""
    elsewhere = claims.get("_claim_names")
    has_pointer = isinstance(elsewhere, Mapping) and name in elsewhere
    return has_pointer or (name == "groups" and is_true(claims.get("hasgroups")))


def _named_by(item: object) -> Iterator[str]:
    if isinstance(item, Mapping):
        # Zitadel maps each role to the organisations that grant it.
        yield from (group for group, held in item.items() if isinstance(held, Mapping) or is_true(held))
    elif isinstance(item, str | int) and not isinstance(item, bool):
        yield str(item)
