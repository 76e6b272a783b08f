"""Keeps an open card and its draft in step: refreshes evidence, answers reviewers and merges others' changes."""

import math
from datetime import datetime

from secondkey_client._flow import refusals
from secondkey_client._flow.cleanup import CallProgress
from secondkey_client._flow.draft import Draft, EvidenceItems, dated
from secondkey_client._flow.options import CallOptions
from secondkey_client._protocol.api import Api
from secondkey_client._protocol.state import ParsedState
from secondkey_client._protocol.steps import Call, Steps

# This stops a callback that never satisfies the server, and evidence that changes at every reading.
MAX_REVISIONS_WITHOUT_WAITING = 5


class CardUpdater:
    def __init__(self, draft: Draft, options: CallOptions, progress: CallProgress) -> None:
        self._draft = draft
        self._options = options
        self._progress = progress
        self.own_digest: str | None = None
        self.revisions_without_waiting = 0

    def read_evidence(self, now: datetime) -> Steps[EvidenceItems]:
        """Calls the callback. `now` is from the server's last reply, so the agent's clock cannot misdate evidence."""
        if self._options.read_evidence is None:
            return {}
        return dated((yield Call(self._options.read_evidence)), now)

    def merge_state(self, state: ParsedState) -> bool:
        """Adopts what others changed. Returns True if this call has evidence that the card lacks."""
        if state.digest == self.own_digest:
            return False
        self.own_digest = state.digest
        if state.edited_args is not None:
            self._draft.apply_edit(state.edited_args)
        return self._draft.merge_revision(state.card, [age.id for age in state.ages if not age.usable])

    def seconds_until_aging(self, state: ParsedState) -> float:
        """Returns the time until an item needs a refresh, by the server's clock alone."""
        moments = [age.aging_at for age in state.ages if age.aging_at and self._draft.can_refresh(age.id)]
        return (min(moments) - state.now).total_seconds() if moments else math.inf

    def supply_missing(self, api: Api, state: ParsedState) -> Steps[ParsedState]:
        """Revises a card that needs evidence, from a new reading or the `revise` callback, or else raises."""
        if self.revisions_without_waiting >= MAX_REVISIONS_WITHOUT_WAITING:
            raise refusals.for_state(state)
        unusable = [age.id for age in state.ages if not age.usable and self._draft.is_live(age.id)]
        if unusable or "approval_evidence_mismatch" in state.codes:
            current = yield from self.read_evidence(state.now)
            if self._draft.update_evidence(current, unusable):
                return (yield from self.send_revision(api, state))

        changes = (yield Call(self._options.revise, state)) if self._options.revise else None
        if not changes:
            raise refusals.for_state(state)
        self._draft.amend(changes, state.now)
        return (yield from self.send_revision(api, state))

    def send_revision(self, api: Api, state: ParsedState) -> Steps[ParsedState]:
        self.revisions_without_waiting += 1
        after, taken = yield from api.revise(state, self._draft.card())
        if taken:
            self.own_digest = after.digest
        if after.status != "rejected" and len(after.rejections) > len(state.rejections):
            # The revision crossed a rejection and reopened the card. The veto stands.
            self._progress.state = after
            raise refusals.crossed_rejection(after)
        return after
