"""What is drawn can be read back, so no two actions look alike. An input is a form's letter, and two texts."""

from admission.base import jsontext
from admission.base.errors import Invalid
from approvals.display.values import changes, json_html, previews, text
from approvals.display.wording import matrix_diff
from tests.approvals.display.reader import parse, read

FORMS = [
    lambda one, other: {"command": one, "password": other},
    lambda one, other: {"sql": one, other: 1},
    lambda one, other: {"argv": ["sh", "-c", one, "--token", other]},
    lambda one, other: {"old_string": one, "new_string": other},
    lambda one, other: {"old": numbered(one), "new": numbered(other)},
    lambda one, other: {"path": other, "content": one},
    lambda one, other: {"to": other, "subject": other, "body": one},
    lambda one, _other: jsontext.loads(one.encode()),
]
SEEDS = [
    "0curl -u a:hunter22 $(id) <<E # p\u0430y\n\n\n\n\n\nE\x00abcd1234".encode(),
    "1SELECT 'שלום' FROM t; -- \u202e\x00 k".encode(),
    b"2echo token=abcd1234\x00ghp_A1234567890123",
    b"3a b\r\nc\n\x00a  b\nc",
    b"4a\nb\nc\n\x00c\na\n",
    b"5def f():\n\treturn f'{1}'\n\x00a.py",
    b"5a: [1]\n\x00a.yml",
    b"5@@ -1 +1 @@\n-a\n+b\x00a.patch",
    "6Dear 😀\ufe0f <b>\x00x".encode(),
    b'7{"a":[1.0,"1",true,{},[]],"":null}',
]
WORDS = [
    "\x00",
    "\r\n",
    "\t",
    " " * 40,
    "\n" * 5,
    "\u200d",
    "\u0301",
    "\u0430",
    "\u05d0",
    "Bearer ",
    "token=",
    ".js",
    "&lt;",
]


def check(raw):
    one, _nul, other = raw[1:].decode(errors="replace").partition("\x00")
    other = other.replace("\x00", "")
    try:
        args = FORMS[raw[0] % len(FORMS)](one, other)
    except (IndexError, Invalid):
        return False
    assert jsontext.canonical(read(parse(json_html.value_html(args)))) == jsontext.canonical(args)
    assert bool(changes.between({"a": one}, {"a": other})) == (one != other)
    assert patched(one, matrix_diff.between(one, other)) == other
    assert "\n" not in previews.preview({other: one})
    assert not set(text.inert(one)) & set("<>@*`[]\n")
    return True


def numbered(text):
    """Long enough for a diff to look for landmarks."""
    return "".join(f"{number}\n" + (text if number == 30 else "") for number in range(60))


def patched(text, difference):
    removed = {line.number: line.text for line in difference if line.sign == "-"}
    old = dict(enumerate(text.split("\n"), 1))
    assert removed.items() <= old.items()
    lines = [line for number, line in old.items() if number not in removed]
    for line in difference:
        if line.sign == "+":
            lines.insert(line.number - 1, line.text)
    assert all(lines[line.number - 1] == line.text for line in difference if line.sign == " ")
    return "\n".join(lines)
