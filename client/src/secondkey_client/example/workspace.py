"""A scratch git repository, and the bare one that stands for production."""

import os
import secrets
import subprocess
import sys
from pathlib import Path

from secondkey_client.example.project import FILES

TEST_COMMAND = [sys.executable, "-B", "-m", "unittest", "-v"]
TIMEOUT = 120

# The user's own git settings could sign commits or run hooks.
_GIT_SETTINGS = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_AUTHOR_NAME": "Example agent",
    "GIT_AUTHOR_EMAIL": "agent@example.invalid",
    "GIT_COMMITTER_NAME": "Example agent",
    "GIT_COMMITTER_EMAIL": "agent@example.invalid",
}


class Workspace:
    def __init__(self, directory: Path) -> None:
        # Its own name, so that a takeover or an unknown effect in one run does not block the next.
        self.name = f"photo-shelf-{secrets.token_hex(3)}"
        self.checkout = directory / "checkout"
        self.remote = directory / "production.git"

    def create(self) -> None:
        for name, text in FILES.items():
            path = self.checkout / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        self.git("init", "--initial-branch=main")
        self.git("add", ".")
        self.git("commit", "--message=Serve photos")
        self.git("clone", "--bare", ".", str(self.remote))

    def read(self, name: str) -> str:
        return (self.checkout / name).read_text()

    def git(self, *args: str) -> str:
        result = _run(["git", *args], self.checkout)
        result.check_returncode()
        return result.stdout.strip()

    def remote_git(self, *args: str) -> str:
        return self.git("-C", str(self.remote), *args)

    def run_tests(self) -> subprocess.CompletedProcess[str]:
        return _run(TEST_COMMAND, self.checkout)


def _run(argv: list[str], directory: Path) -> subprocess.CompletedProcess[str]:
    # The project's code gets no token, and no GIT_DIR can point git at another repository.
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("SECONDKEY_", "GIT_"))}
    return subprocess.run(
        argv,
        cwd=directory,
        env=inherited | _GIT_SETTINGS | {"NO_COLOR": "1"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=TIMEOUT,
    )
