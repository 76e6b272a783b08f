"""What people do with a card that waits, whether or not they may."""

from tests.system.chaos import policy

_MOST_TRIES = 10
_DECISIONS = {"approve": 16, "reject": 1.5, "request_evidence": 1.5, "stop": 0.5}


def review(people, recorder, state, random):
    tool = state["card"]["action"]["tool"]
    if tool in ("escalating", "expiring"):
        recorder.sleep(random.uniform(0, 3))
    for _ in range(_MOST_TRIES):
        eligible = [
            name for each in state["approvals_needed"] for group in each["reviewers"] for name in policy.GROUPS[group]
        ]
        person = people[random.choice(eligible if random.random() < 0.85 else policy.PEOPLE)]
        # Otherwise from a page that may be stale.
        if random.random() < 0.8:
            state = person.call(random, "read", state["id"]).state or state
            if state["status"] != "requires_approval":
                return
        decision = random.choices(list(_DECISIONS), list(_DECISIONS.values()))[0]
        state = _decide(person, state, decision, random)
        if state["status"] == "approved" and random.random() < 0.05:
            state = _decide(person, state, "stop", random)
        if state["status"] != "requires_approval":
            return


def _decide(person, state, decision, random):
    # The reason tells this decision from every other.
    body = {"decision": decision, "digest": state["digest"], "reason": f"Note {random.getrandbits(64):x}"}
    shown = [each["rule"] for each in state["approvals_needed"] if each.get("budget")]
    body |= {"approve": {"acknowledged": True, "over_budgets": shown}, "request_evidence": {"items": ["The log"]}}.get(
        decision, {}
    )
    return person.call(random, "decide", state["id"], body).state or state
