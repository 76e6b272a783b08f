"""The limits that only a real server enforces."""

import json
import time
from itertools import count, cycle

import pytest

from admission.base.limits import BODY_BYTES
from tests.support.callers import Agent
from tests.support.cards import plain_card


def in_chunks(body):
    return (body[at : at + 1000] for at in range(0, len(body), 1000))


def padded(size):
    return json.dumps(plain_card()).encode().ljust(size)


@pytest.mark.parametrize("send", [bytes, in_chunks])
def test_a_body_may_reach_the_limit_and_no_further(embedded, send):
    agent = embedded.agent(send.__name__)

    refused = agent.http.post("/api/v1/cards", content=send(padded(BODY_BYTES + 1)))
    far_over = agent.http.post("/api/v1/cards", content=send(padded(8 * BODY_BYTES)))
    accepted = agent.http.post("/api/v1/cards", content=send(padded(BODY_BYTES)))

    assert (refused.status_code, far_over.status_code, accepted.status_code) == (413, 413, 201)
    assert refused.headers["Content-Type"] == "application/problem+json"
    assert refused.json()["code"] == "body_too_large"
    assert [card["id"] for card in agent.get("cards")["results"]] == [accepted.json()["id"]]


def test_all_processes_share_the_write_limit(running):
    limit = int(running.settings["SECONDKEY_WRITES_PER_MINUTE"])
    # The count begins again each minute, so a round that crosses into the next one proves nothing.
    for attempt in count():
        agent = running.agent(f"busy-{attempt}")
        callers = cycle([agent, running.keep(Agent(running.second_url, agent.token))])
        minute = time.time() // 60
        answers = [next(callers).http.post("/api/v1/cards", content="{}") for _ in range(limit + 1)]
        if time.time() // 60 == minute:
            break

    assert [answer.status_code for answer in answers] == [400] * limit + [429]
    assert 1 <= int(answers[-1].headers["Retry-After"]) <= 60
    assert running.agent("bystander").submit(plain_card())["status"] == "requires_approval"
