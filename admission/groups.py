"""What rests on a group, and so keeps it from being retired."""

from collections.abc import Iterator
from dataclasses import dataclass

from admission.matrix import Matrix
from admission.reasons import Reason, reason
from admission.reasons import gettext_noop as _


@dataclass(frozen=True)
class Use:
    """Under any name that the group has had."""

    names_in_matrix: tuple[str, ...]
    cards: int
    """Those that are open, unsettled, taken over or still to be verified."""
    invitations: int
    is_mapped: bool


def named_by(matrix: Matrix) -> set[str]:
    asked = [settings for _name, settings in matrix.approval_settings()]
    escalated = {step.to for each in asked for step in each.escalate if step.to}
    return {*matrix.groups, *(each.reviewers for each in asked), *escalated}


def obstacles(use: Use) -> Iterator[Reason]:
    """A standing approval is none: it ends with the version of the matrix that named the group."""
    if use.names_in_matrix:
        yield reason("group_in_matrix", _("The matrix names this group. First publish a version without it."))
    if use.cards:
        text = _("Cards that are not finished still need this group: %(count)s. First decide, settle or verify them.")
        yield reason("group_has_cards", text, count=use.cards)
    if use.invitations:
        yield reason("group_in_invitation", _("An unused invitation names this group. First cancel its link."))
    if use.is_mapped:
        text = _("Single sign-on puts people into this group. First take it out of SECONDKEY_OIDC_GROUPS.")
        yield reason("group_is_mapped", text)
