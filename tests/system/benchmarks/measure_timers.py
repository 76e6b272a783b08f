"""From the moment a timer is due to the time on its event, with nobody reading the card."""

import time

from tests.support.timers import MATRIX, lateness, leave_one_of_each
from tests.system.benchmarks.figures import spread

ROUNDS = 50
# So that the timers fall due one after another.
PAUSE = 0.07


def measure(server):
    server.apply_matrix(MATRIX)
    agent, timers = server.start().agent(), []
    for _ in range(ROUNDS):
        timers += leave_one_of_each(agent)
        time.sleep(PAUSE)
    yield f"Lateness of {len(timers)} timers", spread(lateness(server, agent, timers))
