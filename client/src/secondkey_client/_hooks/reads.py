"""Works out what the hosts' reading tools, and the common reading commands, would open."""

import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from secondkey_client._hooks.events import SHELL_TOOLS, Event
from secondkey_client._hooks.secret_files import repository_of

_PATH_ARGUMENTS = ("file_path", "absolute_path", "notebook_path", "path", "dir_path")
# These patterns are compiled on first use, since most calls need none of them.
_WILDCARD = r"[*?\[{(\\]"
# One command of a list or a pipeline. An operator within quotes is part of a word.
_COMMAND = r"""(?s)(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|[^'"\\|;&()\n])+"""
_REDIRECTION = r"""(?<!\\)\s\d?>[^\s'"]*\s*$"""
_PROGRAMS = ("cat", "head", "tail", "wc", "sed", "ls", "grep", "rg", "git")
_PLAIN_SEARCH_OPTION = r"-[cEFHIilnoSrw]+|-[ABCm][0-9]*|--(include|exclude|exclude-dir)=.*"
_GIT_READS = ("status", "ls-files", "blame", "diff", "log", "show")


class Read(NamedTuple):
    name: str
    """A file or a folder, as the call spells it."""
    names_only: bool = False
    searches: bool = False
    """Whether it opens the files under a folder."""
    skips_ignored: bool = False
    suffixes: tuple[str, ...] = ()
    """If there are any, a search opens only files whose names end in one of them."""
    pattern: str | None = None
    """What a line must match to be shown. None if any line may be."""


def reads_of(event: Event, args: dict[str, Any]) -> Iterator[Read]:
    tool, paths = event.tool, _texts(args, *_PATH_ARGUMENTS)
    if tool in ("Read", "NotebookRead", "read_file", "view_image"):
        yield from map(Read, paths)
    elif tool in ("LS", "list_directory", "Glob", "glob"):
        starts = ["", *map(_glob_base, _texts(args, "pattern"))]
        for folder in paths or ["."]:
            yield from (Read(os.path.join(folder, start), names_only=True) for start in starts)
    elif tool in ("Grep", "grep_search"):
        filters = _texts(args, "glob", "include", "include_pattern")
        # A file that matches ripgrep's filter is searched even if git ignores it.
        skips_ignored = not (filters or args.get("no_ignore"))
        suffixes = _suffixes(filters[0]) if len(filters) == 1 else ()
        pattern = next(iter(_texts(args, "pattern")), None)
        for path in paths or ["."]:
            yield Read(path, searches=True, skips_ignored=skips_ignored, suffixes=suffixes, pattern=pattern)
        # A filter such as *.pem asks for those files as plainly as a path does.
        yield from (Read(os.path.basename(each)) for each in filters)
    elif tool == "read_many_files":
        for glob in _texts(args, "include", "paths"):
            yield Read(glob)
            yield Read(_glob_base(glob.replace("\\", "/")), searches=True, suffixes=_suffixes(glob))
    elif tool in SHELL_TOOLS and isinstance(command := args.get("command"), str):
        for part in re.findall(_COMMAND, command):
            if (part.split(maxsplit=1) or [""])[0] in _PROGRAMS:
                yield from _command_reads(shlex.split(re.sub(_REDIRECTION, "", part)), event.cwd)


def _command_reads(words: list[str], cwd: str) -> Iterator[Read]:
    program = words[0]
    options, operands = _options_and_operands(program, words[1:])
    if program == "git":
        if operands and operands[0] in _GIT_READS:
            # Outside a repository, `git diff` compares any two folders.
            searches = operands[0] == "diff" and repository_of(Path(cwd)) is None
            yield Read(".", names_only=True)
            for word in operands[1:]:
                yield Read(word, searches=searches)
                # As in HEAD:.env.
                yield Read(word.rpartition(":")[2])
    elif program == "ls" or "--files" in options:
        yield from (Read(word, names_only=True) for word in operands or ["."])
    elif program in ("grep", "rg"):
        yield from _search_reads(program, options, operands)
    else:
        # The first operand of sed is its script.
        yield from map(Read, operands[1:] if program == "sed" else operands)


def _search_reads(program: str, options: list[str], operands: list[str]) -> Iterator[Read]:
    """Parses grep and rg. With an unknown option, any operand may be a file and any line may be shown."""
    is_plain = all(re.fullmatch(_PLAIN_SEARCH_OPTION, each) for each in options)
    pattern, files = (operands[0], operands[1:]) if is_plain and operands else (None, operands)
    # Claude's own grep skips ignored files, but nothing tells the hook whether that or the system's will run.
    skips_ignored = program == "rg" and is_plain
    searches = program == "rg" or any(re.match(r"-[a-zA-Z]*[rR]|--(deref.*)?recursive", each) for each in options)
    for word in [*files, "."] if searches and len(operands) < 2 else files:
        yield Read(word, searches=searches, skips_ignored=skips_ignored, pattern=pattern)


def _options_and_operands(program: str, words: list[str]) -> tuple[list[str], list[str]]:
    options: list[str] = []
    operands: list[str] = []
    rest = iter(words)
    for word in rest:
        if word == "--":
            operands += rest
        elif word.startswith("-"):
            options.append(word)
            if program in ("grep", "rg") and word in ("-A", "-B", "-C", "-m"):
                next(rest, None)
        else:
            operands.append(word)
    return options, operands


def _texts(args: dict[str, Any], *names: str) -> list[str]:
    values = [args.get(name) for name in names]
    flat = [each for value in values for each in (value if isinstance(value, list) else [value])]
    return [each for each in flat if isinstance(each, str) and each.strip()]


def _glob_base(pattern: str) -> str:
    """Returns a path at or under which everything that the glob matches lies."""
    if not (wildcard := re.search(_WILDCARD, pattern)):
        return pattern
    start, rest = pattern[: wildcard.start()], pattern[wildcard.start() :]
    climbs_out = re.search(r"\.\.(?!\.)[/,}]|(?<!\.)\.\.$", rest) or (not start and re.search(r"[{,][/~]", rest))
    return "/" if climbs_out else os.path.dirname(start) or "."


def _suffixes(pattern: str) -> tuple[str, ...]:
    """Returns the file suffixes of a glob as plain as `*.py` or `src/**/*.{ts,tsx}`, and none for any other."""
    match = re.fullmatch(r"[\w./*-]*\.(?:(\w+)|\{(\w+(?:,\w+)*)\})", pattern)
    return tuple(f".{each}".lower() for each in (match[1] or match[2]).split(",")) if match else ()
