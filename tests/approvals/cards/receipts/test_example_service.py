"""The manual's service, as pasted, in front of a real server."""

import json
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

from tests.approvals.cards.receipts.tokens import AGENT, MANUAL, SERVICE, claims_of, forged, key_of
from tests.support.callers import http_client
from tests.support.process import TIMEOUT_SECONDS, Process, accepts_connections, free_port, wait_until
from tests.support.programs import require_program

pytestmark = pytest.mark.faults

MATRIX = """
environments: {production: {effects: [reversible_write], require: []}}
tools: {"orders.*": {effect: reversible_write}}
rules:
  - {name: all, route: auto}
  - {name: hurried, when: has(args.hurry), route: auto, report_within: 1s}
"""


class Refunds:
    def __init__(self, server, process, url):
        self.server, self.process, self.url = server, process, url
        self.bot, self.orders = server.agent("bot", ["production"]), count(1)

    def admitted(self, tool="orders.refund", **more):
        args = {"order": next(self.orders), "amount": 19.5} | more
        card = self.bot.submit({"action": {"tool": tool, "args": args}})
        return self.bot.preflight(card["id"])["receipt"], args

    def answer(self, receipt, args):
        with http_client(self.url) as http:
            response = http.post("/", json=args, headers={"Secondkey-Receipt": receipt} if receipt else {})
        assert response.status_code in (200, 403)
        return response.text.partition(":")[0]

    def runs(self, args):
        return self.process.output.count(f" on order {args['order']},")


@pytest.fixture(scope="module")
def refunds(shared_server):
    shared_server.apply_matrix(MATRIX)
    port, directory = free_port(), shared_server.directory
    settings = {"SECONDKEY_URL": shared_server.url, "PORT": str(port)}
    process = Process([sys.executable, "-c", SERVICE], directory / "service.log", env=settings, cwd=directory)
    try:
        process.wait_for(lambda: accepts_connections(port), "the service")
        yield Refunds(shared_server, process, f"http://127.0.0.1:{port}")
    finally:
        process.kill()


def test_a_receipt_works_once_and_only_for_its_call(refunds):
    receipt, args = refunds.admitted()
    assert refunds.answer(None, args) == "missing"
    assert refunds.answer(receipt, args | {"amount": 195}) == "other_arguments"
    assert refunds.answer(refunds.admitted("orders.quote", **args)[0], args) == "other_tool"
    assert refunds.answer(forged(receipt), args) == "bad_signature"
    assert refunds.answer(forged(receipt, "none"), args) == "malformed"
    assert refunds.runs(args) == 0
    replayed = refunds.bot.preflight(claims_of(receipt)["card"])["receipt"]
    assert [refunds.answer(each, args) for each in (receipt, receipt, replayed)] == ["Refunded.", "used", "used"]
    assert refunds.runs(args) == 1


def test_of_requests_that_arrive_together_one_runs(refunds):
    receipt, args = refunds.admitted()
    with ThreadPoolExecutor(5) as pool:
        answers = sorted(pool.map(refunds.answer, [receipt] * 5, [args] * 5))
    assert (answers, refunds.runs(args)) == (["Refunded.", *["used"] * 4], 1)


def test_an_expired_receipt_is_refused(refunds):
    receipt, args = refunds.admitted(hurry=True)
    wait_until(lambda: time.time() > claims_of(receipt)["exp"], "the expiry")
    assert (refunds.answer(receipt, args), refunds.runs(args)) == ("expired", 0)


@pytest.mark.parametrize(("options", "earlier_one_gets"), [([], "Refunded."), (["--revoke"], "unknown_key")])
def test_the_server_and_the_service_follow_a_rotation(refunds, options, earlier_one_gets):
    earlier = refunds.admitted()
    refunds.server.command("receipts", "rotate", *options)
    later = refunds.admitted()
    assert key_of(later[0]) != key_of(earlier[0])
    wait_until(lambda: refunds.answer(*later) == "Refunded.", "the new key")
    assert refunds.answer(*earlier) == earlier_one_gets


@pytest.mark.parametrize("language", ["python", "sh"])
def test_the_manual_s_agents_hand_the_receipt_on(refunds, language, tmp_path):
    args, argv = {"order": 1042}, [sys.executable, "-c", AGENT]
    if language == "sh":
        for program in ("curl", "jq"):
            require_program(program)
        args, argv = {"order": 1043, "amount": 5}, ["bash", "-c", *re.findall(r"```sh\n(.*?)```", MANUAL, re.DOTALL)]
        (tmp_path / "card.json").write_text(json.dumps({"action": {"tool": "orders.refund", "args": args}}))
    settings = {"SECONDKEY_URL": refunds.server.url, "SECONDKEY_TOKEN": refunds.bot.token}
    settings["PATH"] = f"{refunds.server.scripts}:{refunds.server.environment['PATH']}"
    argv[-1] = argv[-1].replace("http://127.0.0.1:9000", refunds.url)
    subprocess.run(argv, env=settings, cwd=tmp_path, timeout=TIMEOUT_SECONDS, check=True)
    assert refunds.runs(args) == 1
