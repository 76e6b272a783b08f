"""Stands in for `docker compose`, with no Docker engine: a service's command runs as a local process.

The settings come from the real compose file. Only the place of the database server is the test's.
"""

import os
import shlex
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import yaml

from tests.support.paths import ROOT
from tests.support.programs import require_program


def install(directory, url):
    """Writes `docker` and `.env` into `directory`, for the database at `url`."""
    require_program("docker-compose")
    secrets = "".join(f"{name}=unused\n" for name in ("SECONDKEY_SECRET_KEY", "POSTGRES_PASSWORD", "REDIS_PASSWORD"))
    (directory / ".env").write_text(f"{secrets}POSTGRES_DB={urlsplit(url).path[1:]}")
    command = shlex.join(["env", f"PYTHONPATH={ROOT}", sys.executable, "-m", __name__, url])
    (directory / "docker").write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    (directory / "docker").chmod(0o700)


def database_url(directory, url):
    """The database that the servers would use, on the server of `url`."""
    composed = _environment(directory, "web")["SECONDKEY_DATABASE_URL"]
    return urlsplit(url)._replace(path=urlsplit(composed).path).geturl()


def _environment(directory, service):
    argv = ["docker-compose", "--file", ROOT / "docker-compose.yml", "--env-file", directory / ".env", "config"]
    variables = {name: value for name, value in os.environ.items() if name in ("PATH", "POSTGRES_DB")}
    config = subprocess.check_output(argv, env=variables, stdin=subprocess.DEVNULL)
    return yaml.safe_load(config)["services"][service]["environment"]


def _main(url, *words):
    server = urlsplit(url)
    match words:
        case ["compose", "exec", "-T", "postgres", *command]:
            place = {"PGHOST": server.hostname, "PGPORT": str(server.port or 5432), "PGPASSWORD": server.password or ""}
            command = [each.replace("--username=secondkey", f"--username={server.username}") for each in command]
            os.execvpe(command[0], command, os.environ | _environment(Path.cwd(), "postgres") | place)
        case ["compose", "run", "--rm", "--no-deps", "web", *command]:
            os.execvpe(command[0], command, os.environ | {"SECONDKEY_DATABASE_URL": database_url(Path.cwd(), url)})
        case ["compose", "stop" | "up", *_services]:
            pass
        case _:
            sys.exit(f"Not a command that this stands in for: {words}")


if __name__ == "__main__":
    _main(*sys.argv[1:])
