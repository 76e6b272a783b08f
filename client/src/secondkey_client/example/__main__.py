"""The example's command line."""

import argparse
import io
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from secondkey_client import Blocked, Secondkey, SecondkeyError
from secondkey_client.example.agent import Agent, StepFailed
from secondkey_client.example.workspace import Workspace

DESCRIPTION = """An agent that fixes a vulnerable dependency in a scratch git repository, and asks before each step.
It reads SECONDKEY_URL and SECONDKEY_TOKEN. The agent must be granted dry-run, test and production."""


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m secondkey_client.example", description=DESCRIPTION)
    parser.add_argument("directory", nargs="?", type=Path, help="a new or empty directory (default: a temporary one)")
    chosen: Path | None = parser.parse_args().directory
    if not shutil.which("git"):
        parser.error("git is not on PATH.")
    try:
        secondkey = Secondkey()
        directory = _empty_directory(chosen)
    except (ValueError, OSError) as error:
        parser.error(str(error))

    if isinstance(sys.stdout, io.TextIOWrapper):
        # Through a pipe, the link would otherwise stay in the buffer for the whole wait.
        sys.stdout.reconfigure(line_buffering=True, errors="backslashreplace")
    workspace = Workspace(directory)
    try:
        workspace.create()
        print(f"A small project with a vulnerable dependency is in {workspace.checkout}")
        print(f"Its production is the bare repository {workspace.remote}")
        Agent(secondkey, workspace).run()
    except (SecondkeyError, StepFailed) as error:
        print(f"\nThe agent stops here. {error}")
        if isinstance(error, Blocked):
            print("The story is written for the starter matrix, with its three tools and environments.")
        return 1
    except subprocess.SubprocessError as error:
        print(f"\nThe agent stops here. {error}\n{getattr(error, 'stderr', None) or ''}")
        return 1
    except KeyboardInterrupt:
        print("\nInterrupted.")
        return 130
    print("\nDone. The fix is in production.")
    return 0


def _empty_directory(chosen: Path | None) -> Path:
    directory = chosen or Path(tempfile.mkdtemp(prefix="secondkey-example-"))
    directory.mkdir(parents=True, exist_ok=True)
    if any(directory.iterdir()):
        raise ValueError(f"{directory} is not empty.")
    return directory.resolve()


if __name__ == "__main__":
    sys.exit(main())
