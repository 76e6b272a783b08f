"""What a restore or a failover does to a card. What happened after the copy is lost, so an open card may have run.

Invariant: nothing that was given before a restore or a failover admits anything after it.
"""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from admission.base.reasons import Reason, about, reason
from admission.base.reasons import gettext_noop as _
from admission.card.facts import HistoryKind
from admission.card.lifecycle import Act, Status, allows
from admission.state.card_state import CardState
from admission.state.case import Case

RESTORED = "restored"
FAILED_OVER = "failed_over"
OPEN_IN_BACKUP = "open_in_backup"


def void(case: Case, since: datetime) -> None:
    """`since` is how far the backup reaches.

    For a card as it was stored. Catching up first would call an approval unused that may have been spent.
    """
    state = case.state
    if not _note_the_gap(case, since, HistoryKind.RESTORED):
        return
    if allows(Act.VOID, state.status):
        text = _(
            "The server was restored from a backup of %(since)s, so this approval is void. "
            "It may have been spent since then: find out whether the action ran before asking again."
        )
        case.close(Act.VOID, Status.EXPIRED, reason(RESTORED, text, since=_in_words(since)))
        case.record("expired", reason=RESTORED)
    else:
        case.record(RESTORED, votes=len(state.votes))
    state.void_votes()


def fail_over(case: Case, since: datetime) -> None:
    """Like `void`, but the card's agent is still there, so an approved card stays open and is put to people again."""
    if _note_the_gap(case, since, HistoryKind.FAILED_OVER):
        case.record(FAILED_OVER, votes=len(case.state.votes))
        case.state.void_votes()


def _note_the_gap(case: Case, since: datetime, kind: HistoryKind) -> bool:
    """Returns whether the card could still be admitted."""
    state = case.state
    if not (state.is_open or state.open_takeover or (state.admission and not state.outcome)):
        return False
    # After two restores, the earlier gap counts too.
    if not state.lost_since:
        state.lost_since, state.lost_in_failover = since, kind is HistoryKind.FAILED_OVER
    if state.admission:
        # Its report may be among what was lost, so `preflight` no longer replays its answer.
        return False
    if case.card.action and state.requirements.writing:
        case.mark(kind)
    return True


def warning(case: Case) -> Iterator[Reason]:
    """A hold. It stays with the card through every revision, and for a day it follows the action to other cards."""
    requirements, earlier = case.assessment.unheld, case.facts.history.earlier.get(HistoryKind.RESTORED)
    if case.state.lost_since and (requirements.writing or requirements.approvals):
        text = _(
            "The server was restored from a backup of %(since)s, in which this card was open. "
            "It may have been decided, and its action may have run, since then."
        )
        if case.state.lost_in_failover:
            text = _(
                "The database failed over to a replica, which may lack what happened after %(since)s. "
                "This card was open then. It may have been decided, and its action may have run."
            )
        yield reason(OPEN_IN_BACKUP, text, since=_in_words(case.state.lost_since))
    elif earlier:
        text = _("The server was restored from a backup. The same action was open on card %(card)s, and may have run.")
        yield about(reason(OPEN_IN_BACKUP, text, card=earlier.card), card=earlier.card)
    elif earlier := case.facts.history.earlier.get(HistoryKind.FAILED_OVER):
        text = _("The database failed over to a replica. The same action was open on card %(card)s, and may have run.")
        yield about(reason(OPEN_IN_BACKUP, text, card=earlier.card), card=earlier.card)


def _in_words(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def follow(state: CardState, back: timedelta) -> None:
    if state.is_open or state.open_takeover:
        _follow_deadlines(state, back)
    elif (admission := state.admission) and not state.outcome:
        moved = {"at": admission.at - back, "report_by": admission.report_by - back}
        state.admission = admission.model_copy(update=moved)


def _follow_deadlines(state: CardState, back: timedelta) -> None:
    state.started_at -= back
    state.expires_at -= back
    state.granted_at = state.granted_at and state.granted_at - back
    state.valid_until = state.valid_until and state.valid_until - back
    for clock in state.clocks.values():
        clock.since -= back
    if takeover := state.open_takeover:
        takeover.at -= back
