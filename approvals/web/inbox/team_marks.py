"""The tags with which a row of the queue shows a claim or a mention."""

from collections.abc import Sequence
from uuid import UUID

from django.utils.translation import gettext as _

from approvals.display.wording.labels import Label
from approvals.models import User
from approvals.teamwork import claims, comments


def of(card_ids: Sequence[UUID], viewer: User) -> dict[UUID, list[Label]]:
    marks = {card_id: [Label(_("Mentions you"), "info")] for card_id in sorted(comments.mentioning(viewer, card_ids))}
    for card_id, claim in sorted(claims.in_force(card_ids).items()):
        marks.setdefault(card_id, []).append(_label(claim, viewer.username))
    return marks


def _label(claim: claims.Claim, viewer: str) -> Label:
    if claim.holder != viewer:
        return Label(_("Claimed by %(holder)s") % {"holder": claim.holder})
    return Label(_("Claimed by you") if claim.by == viewer else _("Handed to you"), "info")
