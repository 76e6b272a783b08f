"""What a reviewer changes beyond one card."""

from datetime import datetime

from django.utils import timezone

from admission.base.errors import Forbidden
from admission.base.reasons import gettext_noop as _
from admission.base.reasons import reason
from admission.card.lifecycle import Status
from admission.routing import quorum, standing_approvals
from approvals.cards.standing_approvals import in_force
from approvals.core import changes
from approvals.core.standing_approvals import end, recall
from approvals.models import StandingApproval, User


def revoke_standing(person: User, standing_id: str) -> bool:
    """Once this returns, no preflight can spend it. False if it had already ended."""
    with changes.changing():
        row, now = StandingApproval.objects.get(id=standing_id), timezone.now()
        if not standing_approvals.may_revoke(row.facts, {each.name for each in person.deciding_groups}, person.rights):
            raise Forbidden(reason("not_eligible", _("Only its reviewers and admins can revoke a standing approval.")))
        if not in_force(now).filter(id=row.id).exists():
            return False
        recall(end(row, standing_approvals.Ending.REVOKED, now, person))
        return True


def set_away(person: User, until: datetime | None) -> None:
    """None means back."""
    if until:
        quorum.check_return(until, timezone.now())
    with changes.changing():
        person.away_until = until
        person.save(update_fields=["away_until"])
        changes.record("away" if until else "back", person, until=until and until.isoformat())
        if until:
            changes.route_open_cards_again(status=Status.REQUIRES_APPROVAL)
