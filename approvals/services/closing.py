"""Closes proposals. Apart from `proposals`, since the changes that it carries out close proposals too."""

from django.db.models import QuerySet
from django.utils import timezone

from approvals.models import Author, Proposal, ProposalStatus
from approvals.services import changes


def close(author: Author, proposal: Proposal, status: ProposalStatus) -> None:
    proposal.status, proposal.closed_by, proposal.closed_at = status, author, timezone.now()
    proposal.save(update_fields=["status", "closed_by", "closed_at"])
    changes.record(f"proposal_{status.value}", author, proposal=proposal.pk)


def lapse(author: Author, proposals: QuerySet[Proposal]) -> None:
    for proposal in proposals:
        close(author, proposal, ProposalStatus.LAPSED)
