"""Each reminder, escalation and final deadline fires once, not early, and not late."""

from tests.system.chaos.checker.history import ROUNDING

_WAITING = "requires_approval"
_OPEN = (_WAITING, "needs_evidence", "blocked", "approved", "auto_candidate")
# The server brings a card up to date before any of these, so no grace applies.
_ACTS = ("decided", "revised", "withdrawn", "admitted")


def fire_once(history):
    """A case is a timer that fired, or should have."""
    for card_id, events in history.cards.items():
        if events[0].type != "submitted":
            continue
        rules = history.rules_at(events[0].at, events[0].content["action"]["tool"])
        # Only the rules that no change of the matrix touches have timers of their own.
        if all(each["route"] == "approval" for each in rules):
            for timer, fault in _Clock(history, rules[0]).follow(events):
                yield fault and f"Card {card_id}: its {timer} {fault}."


class _Clock:
    def __init__(self, history, rule):
        self._history, self._rule = history, rule
        self._status, self._waiting_since = None, None
        self._deadline, self._steps = None, None

    def follow(self, events):
        for event in events:
            if event.type in ("reminded", "escalated") and "rule" in event.data:
                yield self._take_step(event)
            elif event.type == "expired":
                yield from self._missed(event, self._owed_steps())
                yield "deadline", self._expire(event)
            elif event.type in _ACTS:
                yield from self._missed(event, self._owed())
            self._move(event)
        for timer, due in self._owed().items():
            if due < self._history.quiet["began"]:
                yield timer, "was missed"

    def _move(self, event):
        restarts = event.type == "revised" and self._status in ("approved", "rejected", "expired")
        if event.type == "submitted" or restarts:
            self._deadline, self._steps = event.at + self._rule["expire_after"], None
        if event.status == _WAITING and self._status != _WAITING:
            self._waiting_since = event.at
            if self._steps is None:
                steps = self._rule.get("escalate", ())
                self._steps = {_name(each.get("to")): event.at + each["after"] for each in steps}
        self._status = event.status or self._status

    def _owed_steps(self):
        """A step that came due while the card was with its agent fires when the card is back."""
        steps = self._steps if self._status == _WAITING else {}
        return {timer: max(due, self._waiting_since) for timer, due in steps.items()}

    def _owed(self):
        return self._owed_steps() | ({"deadline": self._deadline} if self._status in _OPEN else {})

    def _take_step(self, event):
        timer = _name(event.data.get("to"))
        if (due := self._owed_steps().get(timer)) is None:
            return timer, "was doubled, or fired on a card that did not wait"
        del self._steps[timer]
        return timer, self._off_time(due, event.at)

    def _expire(self, event):
        if self._status not in _OPEN:
            return "was doubled, or fired on a closed card"
        # An approval may run out before the final deadline.
        is_of_approval = event.data["reason"] == "approval_expired"
        return self._off_time(min(event.at, self._deadline) if is_of_approval else self._deadline, event.at)

    def _missed(self, event, owed):
        """An expiry overtakes the steps that an outage has held up."""
        for timer, due in owed.items():
            if due < event.at - ROUNDING and (event.type in _ACTS or self._off_time(due, event.at)):
                yield timer, "was missed"

    def _off_time(self, due, fired):
        history = self._history
        if fired < due - ROUNDING:
            return "fired early"
        if (delay := history.working_time(due, fired)) > history.setup["grace"]:
            return f"fired {delay:.1f} s late"
        if due < history.quiet["began"] and fired > history.quiet["ended"]:
            return "was missed until the card was read"
        return None


def _name(group):
    return f"escalation to {group}" if group else "reminder"
