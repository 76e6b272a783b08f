"""From the moment a person's approval is sent until the waiting agent has read its answer."""

import time
from concurrent.futures import ThreadPoolExecutor

from tests.benchmarks.figures import spread
from tests.support.cards import plain_card
from tests.support.waiter import Waiter, let_waiters_park

WARM_UP, ROUNDS = 10, 200


def measure(server):
    agent, ada = server.start().agent(), server.person()

    def approve(state):
        sent = time.perf_counter()
        ada.decide(state["id"], "approve", digest=state["digest"], acknowledged=True)
        return sent

    delays = []
    with ThreadPoolExecutor(1) as reviewer:
        for _ in range(WARM_UP + ROUNDS):
            state = agent.submit(plain_card())
            waiter = Waiter(server.second_url, agent.token, state["id"])
            let_waiters_park(server.second_url, agent.token, state["id"])
            approval = reviewer.submit(approve, state)
            answer, answered = waiter.answer(), time.perf_counter()
            assert answer["status"] == "approved"
            delays.append(answered - approval.result())
    yield "Decision to waiting agent", spread(delays[WARM_UP:])
