"""Guesses what a value is from itself and its key, never from the tool. A wrong guess changes only the layout."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

_LOOKED_AT = 2_000
_SHELL_KEYS = {"command", "commands", "cmd", "script", "shell", "bash", "commandline", "run"}
_ARGV_KEYS = {"argv", "command", "cmd"}
_PATH_KEYS = {"path", "filepath", "file", "filename", "targetfile", "absolutepath"}
_CONTENT_KEYS = {"content", "contents", "filetext", "text"}
_RECIPIENT_KEYS = ("from", "to", "recipient", "recipients", "channel", "channelid", "chatid", "cc", "bcc")
_BODY_KEYS = {"body", "text", "message", "content", "html"}
_PROSE_KEYS = {"subject", "title", "note", "comment", "description", "message"}
_EDIT_KEYS = (
    ("oldstring", "newstring"), ("oldstr", "newstr"), ("oldtext", "newtext"), ("oldcontent", "newcontent"),
    ("old", "new"), ("search", "replace"), ("find", "replace"),
)  # fmt: skip
_BY_SUFFIX = {
    "sh": "shell", "bash": "shell", "sql": "sql", "py": "python", "js": "javascript", "json": "json",
    "yml": "yaml", "yaml": "yaml", "diff": "patch", "patch": "patch",
}  # fmt: skip

_PROGRAM = re.compile(
    r"(?:/[\w/]*/)?(?:sudo|rm|mv|cp|ls|cd|git|curl|wget|ssh|docker|kubectl|terraform|npm|npx|pip|python3?|psql|aws"
    r"|chmod|chown|systemctl|rsync|(?:ba|z)?sh)(?: |\Z)"
)
_SHEBANG = re.compile(r"#![^\n]*\b(?:ba|z|da)?sh\b")
_SHELL_OPTION = re.compile(r"-[a-z]{0,3}c")
_PATCH = re.compile(r"^(?:@@ -\d|\*\*\* Begin Patch|diff --git )", re.MULTILINE)
_SQL = re.compile(
    r"(?:\s++|--[^\n]*+)*+(?:select\b.*\bfrom\b|insert\s+into\b|update\s+\S+\s+set\b|delete\s+from\b|truncate\s+table\b"
    r"|(?:create|alter|drop)\s+(?:unique\s+)?(?:table|index|view|schema|database|role)\b|begin;|with\s+\w+\s+as\s*\()",
    re.IGNORECASE | re.DOTALL,
)


def language(text: str, key: str = "") -> str:
    start, key = text[:_LOOKED_AT], normalized(key)
    if _SHEBANG.match(start):
        return "shell"
    if key == "sql" or _SQL.match(start):
        return "sql"
    if key in _SHELL_KEYS or (" " in start and _PROGRAM.match(start)):
        return "shell"
    return "patch" if _PATCH.search(start) else ""


def is_argv(items: Sequence[Any], key: str) -> bool:
    if not all(isinstance(item, str) for item in items):
        return False
    return normalized(key) in _ARGV_KEYS or (" " not in items[0] and bool(_PROGRAM.match(items[0][:_LOOKED_AT])))


def is_inline_script(argv: Sequence[str], index: int) -> bool:
    return index > 1 and argv[0].endswith("sh") and bool(_SHELL_OPTION.fullmatch(argv[index - 1]))


def edit_keys(members: Mapping[str, Any]) -> tuple[str, str] | None:
    """Returns the keys of a text and of its replacement, if the object is an edit."""
    texts = {normalized(key): key for key, value in members.items() if isinstance(value, str)}
    return next(((texts[old], texts[new]) for old, new in _EDIT_KEYS if old in texts and new in texts), None)


def file_content(members: Mapping[str, Any]) -> tuple[str, str] | None:
    """Returns the key of a whole file's text and that file's language, if the object is a file."""
    path, key = _text_key(members, _PATH_KEYS), _text_key(members, _CONTENT_KEYS)
    if path is None or key is None:
        return None
    return key, _BY_SUFFIX.get(members[path].rpartition(".")[2].lower(), "")


def message_body(members: Mapping[str, Any]) -> str | None:
    return _text_key(members, _BODY_KEYS) if any(normalized(key) in _RECIPIENT_KEYS[1:] for key in members) else None


def header_rank(key: str) -> int:
    """Orders a message's keys so that all its recipients come first, and together."""
    return _RECIPIENT_KEYS.index(normalized(key)) if normalized(key) in _RECIPIENT_KEYS else len(_RECIPIENT_KEYS)


def is_prose(key: str) -> bool:
    return normalized(key) in _PROSE_KEYS


def _text_key(members: Mapping[str, Any], names: set[str]) -> str | None:
    return next((key for key, value in members.items() if isinstance(value, str) and normalized(key) in names), None)


def normalized(key: str) -> str:
    return key[:40].lower().replace("_", "").replace("-", "")
