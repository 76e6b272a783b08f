"""The rules for linking a person to their Slack account, and for whose clicks count."""

from dataclasses import dataclass
from datetime import timedelta

from admission.base.errors import Conflict, Forbidden
from admission.base.reasons import gettext_noop as _, reason

CODE_LIFE = timedelta(minutes=10)


@dataclass(frozen=True)
class Member:
    """A Slack account, as Slack describes it at this moment."""

    team_id: str
    user_id: str
    name: str
    is_full_member: bool
    """It is false for a guest, a stranger in a shared channel, a bot and a deactivated account."""


def check_workspace(team_id: str, own_team_id: str) -> None:
    if team_id != own_team_id:
        text = _("Your Slack account belongs to another workspace, so it cannot be used here.")
        raise Forbidden(reason("foreign_workspace", text))


def check_member(member: Member, own_team_id: str) -> None:
    check_workspace(member.team_id, own_team_id)
    if not member.is_full_member:
        raise Forbidden(reason("not_a_member", _("Only full members of this workspace can decide in Slack.")))


def check_clicker(*, may_review: bool, lacks_required_factor: bool) -> None:
    """A click gets no further than its person would on the page."""
    if not may_review:
        raise Forbidden(reason("not_a_reviewer", _("Your role in Secondkey does not let you decide.")))
    if lacks_required_factor:
        raise Forbidden(reason("second_factor_needed", _("Add a second factor in Secondkey first.")))


def check_free(*, belongs_to_another: bool) -> None:
    if belongs_to_another:
        text = _("This Slack account is linked to someone else. They must unlink it first.")
        raise Conflict(reason("identity_taken", text))


def not_linked(page: str) -> Forbidden:
    text = _("Your Slack account is not linked to Secondkey, or its link has ended. Link it at %(page)s")
    return Forbidden(reason("not_linked", text, page=page))


def code_not_valid(page: str) -> Forbidden:
    text = _("This code is wrong, used or expired. Get a new one at %(page)s")
    return Forbidden(reason("code_not_valid", text, page=page))


def confirmation_not_valid() -> Forbidden:
    text = _("This link is used, expired or someone else's. If another person sent it to you, tell an admin.")
    return Forbidden(reason("link_not_valid", text))
