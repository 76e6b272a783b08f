"""Keeps an open card and its draft in step: fresh evidence, answers to reviewers, and what others changed."""

import math
from datetime import datetime

from secondkey_client._flow import refusals
from secondkey_client._flow.cleanup import Trail
from secondkey_client._flow.draft import Draft, Items, dated
from secondkey_client._flow.options import CallOptions
from secondkey_client._protocol.api import Api
from secondkey_client._protocol.state import Reading
from secondkey_client._protocol.steps import Call, Steps

# Ends a callback that never satisfies the server, and evidence that changes at every reading.
MOST_REVISIONS_WITHOUT_WAITING = 5


class Upkeep:
    def __init__(self, draft: Draft, options: CallOptions, trail: Trail) -> None:
        self._draft = draft
        self._options = options
        self._trail = trail
        self.own_digest: str | None = None
        self.revisions_without_waiting = 0

    def read_evidence(self, now: datetime) -> Steps[Items]:
        """`now` comes from the server's last reply, so the agent's clock cannot make evidence look newer or older."""
        if self._options.read_evidence is None:
            return {}
        return dated((yield Call(self._options.read_evidence)), now)

    def take_in(self, state: Reading) -> bool:
        """Takes over what others changed. True if this call has evidence that the card lacks."""
        if state.digest == self.own_digest:
            return False
        self.own_digest = state.digest
        if state.edited_args is not None:
            self._draft.take_edit(state.edited_args)
        return self._draft.take_revision(state.card, [age.id for age in state.ages if not age.usable])

    def seconds_until_aging(self, state: Reading) -> float:
        """By the server's clock alone."""
        moments = [age.aging_at for age in state.ages if age.aging_at and self._draft.can_refresh(age.id)]
        return (min(moments) - state.now).total_seconds() if moments else math.inf

    def mend(self, api: Api, state: Reading) -> Steps[Reading]:
        if self.revisions_without_waiting >= MOST_REVISIONS_WITHOUT_WAITING:
            raise refusals.of_state(state)
        unusable = [age.id for age in state.ages if not age.usable and self._draft.is_live(age.id)]
        if unusable or "approval_evidence_mismatch" in state.codes:
            present = yield from self.read_evidence(state.now)
            if self._draft.take_reading(present, unusable):
                return (yield from self.send_revision(api, state))

        changes = (yield Call(self._options.revise, state)) if self._options.revise else None
        if not changes:
            raise refusals.of_state(state)
        self._draft.amend(changes, state.now)
        return (yield from self.send_revision(api, state))

    def send_revision(self, api: Api, state: Reading) -> Steps[Reading]:
        self.revisions_without_waiting += 1
        after, taken = yield from api.revise(state, self._draft.card())
        if taken:
            self.own_digest = after.digest
        if after.status != "rejected" and len(after.rejections) > len(state.rejections):
            # The revision crossed a rejection and reopened the card. The veto stands.
            self._trail.state = after
            raise refusals.crossed_rejection(after)
        return after
