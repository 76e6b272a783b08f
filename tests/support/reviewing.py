"""A reviewer who decides in the background, for tests whose agent blocks."""

import contextlib
import threading


@contextlib.contextmanager
def reviewing(agent, person, decide):
    """Calls `decide(state)` once for each revision of the agent's cards that comes before people.

    It returns the decision's fields, such as `{"decision": "approve"}`, or None to stay silent.
    Yields the list of states that it was shown.
    """
    shown, faults, done = [], [], threading.Event()

    def watch():
        try:
            while not done.wait(0.05):
                for state in reversed(agent.get("cards", status="requires_approval")["results"]):
                    if all(state["digest"] != each["digest"] for each in shown):
                        shown.append(state)
                        if fields := decide(state):
                            ticked = {"acknowledged": True} if fields["decision"] == "approve" else {}
                            person.decide(state["id"], digest=state["digest"], **ticked | fields)
        except Exception as fault:
            faults.append(fault)
            # So that the agent under test stops waiting.
            for state in agent.get("cards", open="true")["results"]:
                agent.withdraw(state["id"])

    thread = threading.Thread(target=watch)
    thread.start()
    try:
        yield shown
    finally:
        done.set()
        thread.join()
        if faults:
            raise faults[0]
