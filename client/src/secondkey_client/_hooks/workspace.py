"""The folder in which a coding agent works, and the files that a path in its calls may mean."""

import os
import re
from pathlib import Path
from urllib.parse import unquote

from secondkey_client._hooks.events import Event

_GEMINI_TOOLS = ("read_file", "read_many_files", "list_directory", "glob", "grep_search", "write_file", "replace")


class Workspace:
    def __init__(self, root: str | os.PathLike[str]) -> None:
        self.root = Path(os.path.realpath(root))
        self.home = Path(os.path.realpath(os.path.expanduser("~")))

    def contains(self, real_path: Path) -> bool:
        """Whether the path is inside. The home directory is no workspace, and neither is a folder above it."""
        return real_path.is_relative_to(self.root) and not self.home.is_relative_to(self.root)


def candidate_paths(event: Event, name: str) -> set[str]:
    """Returns every absolute path that a host may take the name for, without following links."""
    forms = {name, name.strip(), os.path.expanduser(name.strip())}
    if event.tool in _GEMINI_TOOLS:
        # Gemini drops null characters and a leading @ or file://, and decodes %2E.
        plain = re.sub(r"^(?:@[/\\]*|file://)", "", name.replace("\0", ""))
        forms = {form.replace("\0", "") for form in (*forms, plain, unquote(plain), unquote(name))}
    paths = {os.path.join(event.cwd, form) for form in forms}
    # One host drops `link/..` before it opens the file, and another leaves that to the system.
    return paths | set(map(os.path.normpath, paths))


def real_path_and_link(path: str) -> set[Path]:
    """Returns the real path, and for a link also the link's own path, since a file's name shows what it is for."""
    folder, name = os.path.split(path)
    real = Path(os.path.realpath(path))
    return {real, Path(os.path.realpath(folder), name)} if os.path.islink(path) else {real}
