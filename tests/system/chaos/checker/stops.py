"""An operator can always stop an agent, and it stays stopped."""

from tests.system.chaos.checker.history import ROUNDING, is_acknowledged

_OF_AN_AGENT = ("submitted", "revised", "withdrawn", "admitted", "reported")


def revocations_hold(history):
    """A case is a request with the token that ended after its revocation began."""
    for revocation in history.of_kind("revoke"):
        agent = revocation["request"]["agent"]
        logged = [each.at for each in history.other_events if _revokes(each, agent)]
        revoked_at = min([revocation["ended"], *logged])
        for events in history.cards.values():
            for each in events:
                if each.agent == agent and each.type in _OF_AN_AGENT and each.at > revoked_at + ROUNDING:
                    yield f"Card {each.card} was {each.type} after the token of {agent} had been revoked."
        for each in history.operations:
            if each["who"] == agent and each["status"] and each["ended"] > revocation["sent"]:
                is_wrong = each["sent"] > revocation["ended"] and is_acknowledged(each)
                yield f"A {each['kind']} by {agent} was accepted after its revocation." if is_wrong else None


def _revokes(event, agent):
    return event.type == "token_revoked" and event.data["agent"] == agent


def pass_a_frozen_process(history):
    """A case is a stop switch that was turned on while a process was frozen in a transaction."""
    for pause, freeze in behind_a_freeze(history):
        waited = pause["ended"] > freeze["thawed"]
        yield f"The stop switch '{freeze['reason']}' waited for a frozen process." if waited else None


def behind_a_freeze(history):
    pauses = {each["request"]["reason"]: each for each in history.of_kind("pause")}
    return [(pauses[each["reason"]], each) for each in history.freezes]
