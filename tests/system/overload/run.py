"""One run on one database."""

import contextlib
import itertools
import random
import re
import shlex
import time
from collections import defaultdict
from pathlib import Path

import httpx

from tests.approvals.web.reading import Page
from tests.support.callers import Agent, Person, http_client
from tests.support.freezing import freeze_in_transaction
from tests.support.process import free_port, wait_until
from tests.support.stepped_clock import SteppedClock
from tests.system.benchmarks.servers import new_server
from tests.system.overload import filling
from tests.system.overload.loads import Loads

GOAL_SECONDS = 2
# After the clock has stepped back, nothing is written until every open card has been moved with it.
_LONG_PATIENCE = 600
MEBIBYTES, FILES = 1024, 256


class Run:
    def __init__(self, postgres, *, scale, rounds):
        self._postgres, self._scale, self._rounds = postgres, scale, rounds
        self._orders = itertools.count(500_000)
        self.seconds = defaultdict(list)
        """How long each thing took, each time."""
        self.faults, self.answers, self.peaks = [], {}, {}

    def perform(self):
        with new_server(self._postgres) as self._server:
            server = self._server
            server.settings["SECONDKEY_MAX_OPEN_CARDS"] = "100000"
            for name in ("hal", "ida"):
                server.add_user(name)
            server.add_user("root", admin=True)
            tokens = filling.fill(server, self._scale)
            clock = SteppedClock(server)
            self._start_capped()
            self._admin = server.keep(Person(server.url, "root"))
            self._witness = server.keep(Agent(server.url, tokens.pop("witness")))
            self._time("On the command line, before the load", self._press_on_the_command_line)
            server.command("resume")
            with Loads(server, tokens) as loads:
                self.answers = loads.answers
                loads.wait_until_under_way()
                self._press_all(clock)
                self._check_survival()
            self.faults += loads.faults
        return self

    def _start_capped(self):
        """Two servers, and on PostgreSQL a worker. The commands that follow have the same caps."""
        server, real = self._server, self._server.scripts
        server.scripts = server.directory / "capped"
        server.scripts.mkdir()
        caps = f"ulimit -d {MEBIBYTES * 1024} && ulimit -n {FILES}"
        (server.scripts / "secondkey").write_text(
            f'#!/bin/sh\n{caps} && exec {shlex.quote(f"{real}/secondkey")} "$@"\n'
        )
        (server.scripts / "secondkey").chmod(0o700)
        if self._postgres:
            server.start(workers=1)
        else:
            server.second_url = f"http://127.0.0.1:{(port := free_port())}"
            server.wait_until_ready(server.start().spawn("serve", "--port", port), server.second_url)

    def _press_all(self, clock):
        presses = {"On the page": self._press_on_the_page, "On the command line": self._press_on_the_command_line}
        with self._checking():
            clock.step(-3600)
            time.sleep(1)
            for where, press in presses.items():
                self._time(f"{where}, just after the clock stepped back", press)
        for where, press in [*presses.items()] * self._rounds:
            with self._checking():
                self._time(where, press)
            with self._checking(), freeze_in_transaction(self._server, self._server.processes[1]):
                time.sleep(1)
                self._time(f"{where}, with a server frozen", press)

    @contextlib.contextmanager
    def _checking(self):
        """A card that was cleared before the block must be refused after it. Then the switch goes off again."""
        server = self._server
        card = filling.card("orders.note", order := next(self._orders))
        state = self._insist("cards", card | {"key": str(order)}).json()
        if state["status"] != "auto_candidate":
            self.faults.append(f"Before the switch, a card was {state['status']}.")
        with http_client(server.url) as probe:
            self._time("/healthz", lambda: probe.get("/healthz").raise_for_status())
        # Long enough for the load to fill the queues again. At random, since some of it comes in waves.
        time.sleep(random.uniform(2, 4))
        yield
        asked = {"attempt": "1", "digest": state["digest"], "action": card["action"], "environment": "test"}
        if (code := self._insist(f"cards/{state['id']}/preflight", asked).json().get("code")) != "paused":
            self.faults.append(f"After the switch, a preflight got {code or 'an admission'}.")
        wait_until(lambda: server.cli("resume", check=False).returncode == 0, "the switch to go off")

    def _press_on_the_page(self):
        """Opens the switch's page on a new connection, presses, and reads the page that answers."""
        admin = self._admin
        with http_client(self._server.url, cookies=admin.http.cookies, headers=admin.http.headers) as browser:
            page = Page(admin, browser.get("/stop").raise_for_status())
            fields = page.root.part("main").hidden_fields | {"everything": "1", "reason": "A drill"}
            here = {"Referer": f"{self._server.url}/stop"}
            answer = browser.post("/stop", data=fields, headers=here, follow_redirects=True).raise_for_status()
        assert "A drill" in answer.text or "The stop switch is on" in answer.text, Page(admin, answer)

    def _press_on_the_command_line(self):
        """In a session of its own, like an operator's shell. Linux shares the processors out among sessions, and this
        one's share goes to the threads that make the load."""
        pressed = self._server.cli("pause", "--reason=A drill", start_new_session=True)
        assert pressed.stdout == "Paused everything.\n"

    def _time(self, name, work):
        started = time.monotonic()
        work()
        self.seconds[name].append(seconds := time.monotonic() - started)
        print(f"  {seconds:5.2f} s  {name}", flush=True)

    def _insist(self, path, body):
        """As the client does, since the server may close an idle connection or be busy."""

        def settled():
            with contextlib.suppress(httpx.TransportError):
                response = self._witness.http.post(f"/api/v1/{path}", json=body)
                return response.status_code not in (429, 503) and response

        return wait_until(settled, f"an answer to {path}", timeout=_LONG_PATIENCE)

    def _check_survival(self):
        for name, process in zip(("first server", "second server", "worker"), self._server.processes, strict=False):
            if process.running:
                status = Path(f"/proc/{process.pid}/status").read_text()
                self.peaks[name] = int(re.search(r"VmHWM:\s*(\d+)", status)[1]) // 1024
            else:
                self.faults.append(f"The {name} has ended: {process.output[-2000:]}")
        if exhausted := re.search(r".*(MemoryError|start new thread|Too many open files).*", self._server.output):
            self.faults.append(f"A process ran into its cap: {exhausted[0][:2000]}")
        if failed := [name for name, statuses in self.answers.items() if 500 in statuses]:
            errors = [line[:2000] for line in self._server.output.splitlines() if '"ERROR"' in line]
            self.faults.append("\n".join([f"Status 500 for: {', '.join(failed)}", *errors[-3:]]))
