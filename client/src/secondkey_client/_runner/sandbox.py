"""Describes where a program runs and what it may touch there, and builds bubblewrap's command line for that."""

import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

POLICIES = READ_ONLY, WORKSPACE_WRITE, FULL_ACCESS = ("read_only", "workspace_write", "full_access")
SCRATCH = "/dev/shm"


class NoSandbox(ValueError):
    def __init__(self, why: str) -> None:
        super().__init__(
            f"No sandbox can be enforced here, so nothing was asked or run. {why} "
            "To ask for an unconfined run, give --sandbox full_access."
        )


@dataclass(frozen=True)
class Sandbox:
    policy: str
    workspace: Path
    """Its links are resolved."""
    hidden: tuple[Path, ...] = ()
    """Files that a sandbox must not be able to read or change."""

    @property
    def is_restricted(self) -> bool:
        return self.policy != FULL_ACCESS

    @property
    def is_writable(self) -> bool:
        return self.policy == WORKSPACE_WRITE

    def checks(self) -> dict[str, Any] | None:
        """Returns what the supervisor needs to check the sandbox from within."""
        if not self.is_restricted:
            return None
        return {"writable": self.is_writable, "host_network": os.readlink("/proc/self/ns/net")}

    def check(self) -> None:
        if self.is_restricted and sys.platform != "linux":
            raise NoSandbox("It needs Linux.")
        if self.is_writable and self.workspace == Path("/"):
            raise NoSandbox("The workspace would be the whole file system. Change to the project's directory.")

    def bubblewrap(self) -> list[str]:
        workspace = str(self.workspace)
        command = [self._trusted_bwrap(), "--unshare-all", "--unshare-user", "--cap-drop", "ALL", "--as-pid-1"]
        command += ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--remount-ro", "/proc"]
        if workspace != "/":
            command += ["--bind" if self.is_writable else "--ro-bind", workspace, workspace]
        for path in self.hidden:
            if os.path.isfile(path):
                # The bind allows no devices, so opening it fails.
                command += ["--ro-bind", os.devnull, os.path.realpath(path)]
        # The folder too: a file that is saved anew during the run would lose its cover.
        for folder in sorted({os.path.realpath(path.parent) for path in self.hidden if os.path.isdir(path.parent)}):
            if not self.workspace.is_relative_to(folder):
                command += ["--tmpfs", folder, "--remount-ro", folder]
        return command

    def _trusted_bwrap(self) -> str:
        """Finds bwrap on PATH, but not in the workspace, where an earlier run could have left one."""
        folders = [
            folder
            for folder in os.get_exec_path()
            if os.path.isabs(folder)
            and (folder in ("/usr/bin", "/bin") or not Path(os.path.realpath(folder)).is_relative_to(self.workspace))
        ]
        if program := shutil.which("bwrap", path=os.pathsep.join(folders)):
            return program
        raise NoSandbox("Install bubblewrap: bwrap is not on PATH.")
