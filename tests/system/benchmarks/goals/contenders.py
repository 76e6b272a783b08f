"""The same four steps, in each server's own words."""

import asyncio
import contextlib
import itertools
import os
import random
import secrets
import time
from types import SimpleNamespace
from urllib.parse import urlsplit

import httpx
import psutil

from tests.support.callers import http_client
from tests.support.process import Process, free_port, wait_until
from tests.support.receivers import add_webhook
from tests.support.server import LargerServer
from tests.system.benchmarks.goals.line import Line

AGENTS = 16
TOOL, REASON = "notes.write", "The customer asked for a note on the order."


def _arguments():
    return {"order": secrets.token_hex(8), "text": "Called the customer, who will send the parcel back."}


class Contender:
    def start(self):
        """Returns the seconds until it is ready."""
        started = time.perf_counter()
        self._spawn()
        with http_client(f"http://127.0.0.1:{self.port}") as http:

            def is_ready():
                with contextlib.suppress(httpx.TransportError):
                    return http.get("/readyz").status_code == 200

            wait_until(is_ready, f"{self.name} to be ready", interval=0.02)
        return time.perf_counter() - started

    def agent(self):
        return Line(self.port, {"Authorization": f"Bearer {next(self._tokens)}"})

    def reviewer(self):
        return Line(self.port, self._reviewer_headers)

    def pause(self):
        """While another has its turn, so that no idle timer takes from it."""
        for process in self.family():
            process.suspend()

    def resume(self):
        for process in self.family():
            process.resume()

    def backlog(self):
        """Events that are still to be dealt with in the background."""
        return 0


class Secondkey(Contender):
    """At the larger size, it is one worker beside `webs` web processes."""

    def __init__(self, name, server, webs=1):
        self.name, self.server, self.port, self._webs = name, server, server.port, webs
        self.family, self._admin = server.family, None
        # Both are still counted. The peer's limits are off.
        server.settings |= {"SECONDKEY_WRITES_PER_MINUTE": "1000000", "SECONDKEY_MAX_OPEN_CARDS": "100000"}
        server.settings["SECONDKEY_WEBHOOK_PRIVATE_HOSTS"] = "127.0.0.1"

    def _spawn(self):
        self.web = self.server.spawn("serve", "--port", self.port, "--workers", self._webs)
        if isinstance(self.server, LargerServer):
            self.server.spawn("worker")

    def stop(self):
        assert not any(self.server.stop())

    def enrol(self):
        self._tokens = itertools.cycle([self.server.add_agent(f"a{number}") for number in range(AGENTS)])
        http = self.server.person().http
        cookies = "; ".join(f"{name}={value}" for name, value in http.cookies.items())
        self._reviewer_headers = {"Cookie": cookies} | {name: http.headers[name] for name in ("Origin", "X-CSRFToken")}

    def act_as(self, token):
        self._tokens = itertools.repeat(token)

    @contextlib.contextmanager
    def webhook(self, url):
        """While it lasts, each decision is sent there. It gives the fields that a card needs for that."""
        if self._admin is None:
            self.server.add_user("root", admin=True)
            self._admin = self.server.person("root")
        added = add_webhook(self._admin, SimpleNamespace(url=url, server_port=urlsplit(url).port), ["card.decided"])
        yield {}
        self._admin.http.post(added.page, data={"do": "off"})

    def card_in_webhook(self, payload):
        return payload["data"]["id"]

    def backlog(self):
        return self.server.query("SELECT count(*) FROM approvals_news")[0][0]

    async def submit(self, agent, **fields):
        action = {"tool": TOOL, "args": _arguments()}
        card = {"key": secrets.token_hex(8), "run": "run", "intent": REASON, "effect": "reversible_write"}
        state = await agent.call("/api/v1/cards", card | {"action": action} | fields)
        assert state["status"] == "requires_approval"
        return {"path": f"/api/v1/cards/{state['id']}", "digest": state["digest"], "action": action}

    async def approve(self, reviewer, card):
        decision = {"decision": "approve", "digest": card["digest"], "reason": "Checked", "acknowledged": True}
        await reviewer.call(f"{card['path']}/decisions", decision)

    async def is_approved(self, agent, card):
        return (await agent.call(card["path"]))["status"] == "approved"

    async def wait(self, agent, card):
        while (state := await agent.call(f"{card['path']}?wait=300"))["next"] == "wait":
            pass
        assert state["status"] == "approved"

    async def admit(self, agent, card):
        preflight = {"attempt": "1", "digest": card["digest"], "action": card["action"]}
        assert (await agent.call(f"{card['path']}/preflight", preflight))["allowed"]


class Peer(Contender):
    name = "Primary Path"

    def __init__(self, program, directory, database_url):
        self.port, self._program, self._directory = free_port(), program, directory
        self._reviewer_headers = {"Authorization": f"Bearer {(admin_token := secrets.token_hex(24))}"}
        self._settings = {
            "DATABASE_URL": database_url,
            "HOST": "127.0.0.1",
            "PORT": self.port,
            "SERVICE_TOKEN": secrets.token_hex(24),
            "ADMIN_TOKEN": admin_token,
            "SIGNING_KEY_PATH": directory / "signing.key",
            "RATE_LIMIT_PER_MINUTE": 0,
            "AGENT_WRITE_RATE_PER_MINUTE": 0,
            "WEBHOOK_ALLOW_PRIVATE": 1,
        }
        self.web = None

    def _spawn(self):
        settings = {f"PRIMARYPATH_{name}": str(value) for name, value in self._settings.items()}
        environment = {"PATH": os.environ["PATH"]} | settings
        self.web = Process([self._program], self._directory / "peer.log", env=environment, cwd=self._directory)

    def stop(self):
        self.web.stop()

    def kill(self):
        if self.web:
            self.web.kill()

    def family(self):
        return [psutil.Process(self.web.pid)] if self.web and self.web.running else []

    def enrol(self):
        with http_client(f"http://127.0.0.1:{self.port}", headers=self._reviewer_headers) as http:
            made = [http.post("/api/admin/tokens", json={"kind": "service", "agent": f"a{n}"}) for n in range(AGENTS)]
        self._tokens = itertools.cycle([each.raise_for_status().json()["token"] for each in made])

    def webhook(self, url):
        return contextlib.nullcontext({"callback_url": url})

    def card_in_webhook(self, payload):
        return payload["approval_id"]

    async def submit(self, agent, **fields):
        card = {"run_id": secrets.token_hex(8), "call_id": secrets.token_hex(8), "tool": TOOL, "reasoning": REASON}
        state = await agent.call("/api/approvals", card | {"arguments": _arguments()} | fields)
        assert state["status"] == "pending"
        return {"path": f"/api/approvals/{state['approval_id']}"}

    async def approve(self, reviewer, card):
        await reviewer.call(f"{card['path']}/decision", {"approved": True, "reviewer": "ada", "reason": "Checked"})

    async def is_approved(self, agent, card):
        card["grant"] = (await agent.call(card["path"])).get("grant")
        return bool(card["grant"])

    async def wait(self, agent, card):
        """As its SDK does."""
        while not await self.is_approved(agent, card):
            await asyncio.sleep(random.uniform(0.8, 1.2))

    async def admit(self, agent, card):
        await agent.call(f"{card['path']}/redeem", {"nonce": card["grant"]["nonce"]})
