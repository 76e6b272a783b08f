"""The compose file, as far as it can be tested without a Docker engine."""

import os
import secrets
import subprocess
import sys

import pytest
import yaml

from approvals.config import environment, safety
from approvals.management.commands import serve
from tests.support.cards import plain_card
from tests.support.paths import ROOT
from tests.support.programs import require_program

SECRETS = {name: secrets.token_hex(32) for name in ("SECONDKEY_SECRET_KEY", "POSTGRES_PASSWORD", "REDIS_PASSWORD")}


def compose_config(directory, variables):
    env_file = directory / "variables"
    env_file.write_text("".join(f"{name}={value}\n" for name, value in variables.items()))
    argv = [require_program("docker-compose"), "--file", ROOT / "docker-compose.yml", "--env-file", env_file, "config"]
    return subprocess.run(argv, env={"PATH": os.environ["PATH"]}, capture_output=True, text=True)


@pytest.fixture(scope="module")
def services(tmp_path_factory):
    result = compose_config(tmp_path_factory.mktemp("compose"), SECRETS)
    assert result.returncode == 0, result.stderr
    return yaml.safe_load(result.stdout)["services"]


@pytest.mark.parametrize("missing", SECRETS)
def test_no_secret_is_built_in(tmp_path, missing):
    result = compose_config(tmp_path, SECRETS | {missing: ""})

    assert result.returncode != 0
    assert "Put it in .env" in result.stderr


def test_every_service_has_a_health_check_and_only_web_is_published(services):
    assert set(services) == {"web", "worker", "postgres", "redis"}
    assert all(service["healthcheck"]["test"] for service in services.values())
    assert [name for name, service in services.items() if service.get("ports")] == ["web"]
    assert "127.0.0.1" in str(services["web"]["ports"])


@pytest.mark.parametrize(
    ("variables", "starts"),
    [
        ({}, True),
        ({"SECONDKEY_PUBLISHED_ON": "0.0.0.0"}, False),
        ({"SECONDKEY_URL": "http://secondkey.test"}, False),
        ({"SECONDKEY_PUBLISHED_ON": "0.0.0.0", "SECONDKEY_URL": "https://secondkey.test"}, True),
        ({"SECONDKEY_PUBLISHED_ON": "0.0.0.0", "SECONDKEY_ALLOW_UNSAFE": "http"}, True),
    ],
)
def test_other_machines_are_served_only_with_https(tmp_path, monkeypatch, variables, starts):
    web = yaml.safe_load(compose_config(tmp_path, SECRETS | variables).stdout)["services"]["web"]
    for name, value in web["environment"].items():
        # The `docker compose` of the manual fills in a default within a default, and the older program here does not.
        monkeypatch.setenv(name, value.replace("$${SECONDKEY_PORT:-8000}", "8000"))
    options = serve.Command().create_parser("secondkey", "serve").parse_args(web["command"][2:])
    given = environment.read()

    assert options.published_on in str(web["ports"])
    assert list(safety.process_faults(given)) == []
    assert (list(safety.listener_faults(options.published_on, given)) == []) == starts


@pytest.mark.faults
def test_its_commands_and_health_checks_work_as_local_processes(services, make_server):
    server = make_server("larger")
    server.query("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    web, worker = services["web"], services["worker"]
    here = {name: value for name, value in server.settings.items() if name.endswith(("_URL", "_DIR", "_UNSAFE"))}
    server.settings = web["environment"] | here
    assert worker["environment"] == web["environment"]

    def local(words):
        places = {"8000": server.port, "0.0.0.0": "127.0.0.1", "/tmp/heartbeat": server.directory / "heartbeat"}
        for there, place in places.items():
            words = [str(word).replace(there, str(place)) for word in words]
        return words

    def is_healthy(service):
        _cmd, _python, *arguments = local(service["healthcheck"]["test"])
        return subprocess.run([sys.executable, *arguments], env={}, capture_output=True).returncode == 0

    assert not is_healthy(web)
    assert not is_healthy(worker)
    for service in [web, *[worker] * worker["deploy"]["replicas"]]:
        _secondkey, *arguments = local(service["command"])
        server.spawn(*arguments)
    server.processes[0].wait_for(lambda: is_healthy(web) and is_healthy(worker), "both health checks to pass")

    agent = server.agent()
    card_id = agent.submit(plain_card())["id"]
    server.person().decide(card_id, "approve", acknowledged=True)
    assert agent.preflight(card_id)["allowed"] is True
    assert "/setup/?token=" in server.output
    assert server.stop() == [0, 0, 0]
