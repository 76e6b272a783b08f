"""Work that can be made at any size, in its usual shapes and its worst.

Each shape has the larger of two sizes, and a function that prepares the work for a size. The larger size is near the
limit that applies, or near the size at which the display stops laying a value out.
"""

import contextlib
import json
import random

from admission.analysis import lint, simulate, validation
from admission.base import jsontext, patterns
from admission.base.errors import Invalid
from admission.card.document import Card
from admission.policy.conditions import Call, check
from admission.policy.matrix import Matrix
from approvals.display.values import changes, diffs, json_html, masks
from approvals.display.wording import matrix_diff
from approvals.matrices.text import patching

LIVE = "environments:\n  live: {effects: reversible_write, require: []}\ntools:\n  '*': {effect: reversible_write}\n"
ALLOW_ALL = {"environments": {"live": {"effects": "unknown", "targets": "*", "require": []}}}


def calling(function, *arguments):
    def work():
        with contextlib.suppress(Invalid):
            function(*arguments)

    return work


def submitting(args, **fields):
    def submit(raw, matrix):
        card = Card.parse(jsontext.loads(raw))
        return card.fingerprint, jsontext.dumps(card.plain()), simulate.outcome(matrix, card)

    raw = json.dumps({"action": {"tool": "t", "args": args}} | fields, separators=(",", ":"))
    return calling(submit, raw.replace("1e+308", "1e308").encode(), Matrix.parse(ALLOW_ALL))


def showing(args):
    return calling(lambda: (json_html.value_html(args), json_html.marker_kinds(args), json_html.raw_json(args)))


def evaluating(source, args, times=1):
    def evaluate():
        call = Call(args=args, tool="t", agent="a", environment="live")
        return [call.is_true(source, ()) for _ in range(times)]

    return evaluate


def reading(text):
    return calling(lambda: lint.warnings(validation.read(text), {}))


def editing(text):
    def edit():
        tree = patching.load(text)
        tree["rules"][1]["count"] = 2
        validation.read(patching.patch(text, tree), tested=False)

    return edit


def each(line, count):
    return "".join(line.replace("#", str(number)) for number in range(count))


def rules(count, keys="tools: t#, route: approval, when: args.n > #"):
    return "rules:\n" + each("- {name: r#, " + keys + "}\n", count)


def rivals(count):
    strict = each("- {name: b#, tools: t, agents: b#, route: block}\n", count // 2)
    return LIVE + rules(count // 2, "tools: t, agents: a#, route: auto") + strict


def environments(count):
    return "environments:\n" + each("  e#: {}\n", count)


def nested(value, depth=28):
    return nested({"a": value, "b": 1}, depth - 1) if depth else value


def shuffled(count, kinds):
    chance = random.Random(count)
    return ["".join(f"line {chance.randrange(kinds)}\n" for _ in range(count)) for _side in range(2)]


def scattered(count):
    old = each("- name: r#\n  route: approval\n", count // 2)
    return old, old.replace("0\n  route: approval", "0\n  route: block")


def coloured(suffix, text):
    return showing({"path": f"file.{suffix}", "content": text})


SHAPES = {
    "Cards": {
        "arguments": (75_000, lambda n: submitting({f"k{i}": i % 10 for i in range(n)})),
        "characters of one text": (1_000_000, lambda n: submitting({"text": "x" * n})),
        "numbers of 309 digits": (150_000, lambda n: submitting({"all": [1e308] * n})),
        "items, 28 levels down": (200_000, lambda n: submitting(nested([0] * n))),
        "targets": (1000, lambda n: submitting({}, scope={"targets": [f"a/../{i}/" * 80 for i in range(n)]})),
        "unknown fields": (75_000, lambda n: submitting({}, **{f"k{i}": 1 for i in range(n)})),
    },
    "Globs": {
        "characters against 30 stars": (4000, lambda n: calling(patterns.matches, "a" * n, ("*a" * 30 + "b",))),
        "stars": (2000, lambda n: calling(patterns.matches, "a" * 4000, ("*a" * n + "b",))),
        "open brackets": (4000, lambda n: calling(patterns.matches, "a", ("[" * n,))),
        "targets, and as many patterns": (
            1000,
            lambda n: calling(patterns.paths_outside, each("d#/x ", n).split(), tuple(each("d#/* ", n).split())),
        ),
        "targets on each of two cards": (
            1000,
            lambda n: calling(patterns.overlap, each("a/# ", n).split(), each("b/# ", n).split()),
        ),
    },
    "Conditions": {
        "terms": (2000, lambda n: calling(check, each("args.n == # || ", n) + "false", "rule_condition")),
        "items in a loop": (9000, lambda n: evaluating("args.all.all(x, x >= 0)", {"all": list(range(n))})),
        "items in two loops": (
            9000,
            lambda n: evaluating("args.all.all(x, args.all.exists(y, x == y))", {"all": list(range(n))}),
        ),
        "characters against (a+)+$": (
            1_000_000,
            lambda n: evaluating("args.s.matches('(a+)+$')", {"s": "a" * n + "!"}),
        ),
        "arguments, and a rule for each 50": (
            75_000,
            lambda n: evaluating("args.k0 > 1", {f"k{i}": i for i in range(n)}, n // 50),
        ),
    },
    "Matrices": {
        "rules": (2000, lambda n: reading(LIVE + rules(n))),
        "rules on one tool": (2000, lambda n: reading(rivals(n))),
        "rules, each with an environment": (
            2000,
            lambda n: reading(environments(n) + rules(n, "environments: e#, route: approval")),
        ),
        "rules with a misspelt group": (
            1000,
            lambda n: reading("groups:\n" + each("- team#\n", n) + rules(n, "route: approval, reviewers: taem#")),
        ),
        "aliases of a text as long": (
            30_000,
            lambda n: reading(f"a: &a {'x' * n}\nb: [{'*a,' * n}]"),
        ),
        "rules, one of them edited": (2000, lambda n: editing(LIVE + rules(n))),
    },
    "Diffs": {
        "lines, a twentieth changed": (4000, lambda n: calling(diffs.text_diff, *scattered(n))),
        "lines of two kinds, shuffled": (4000, lambda n: calling(diffs.text_diff, *shuffled(n, 2))),
        "lines of 150 kinds, shuffled": (4000, lambda n: calling(diffs.text_diff, *shuffled(n, 150))),
        "items, 28 levels down": (200_000, lambda n: calling(changes.between, nested([0] * n), nested([0] * n + [1]))),
        "matrix lines, a twentieth changed": (3000, lambda n: calling(matrix_diff.between, *scattered(n))),
        "matrix lines of 150 kinds, shuffled": (30_000, lambda n: calling(matrix_diff.between, *shuffled(n, 150))),
    },
    "Masks": {
        "secrets": (50_000, lambda n: calling(masks.find, each("token=abcd# ", n))),
        "cues in one word": (100_000, lambda n: calling(masks.find, "token=eyJ-" * n)),
        "near misses": (20_000, lambda n: calling(masks.find, "://a:b --key -u a: eyJaaaaaaaa. sk-aaa Bearer -1" * n)),
    },
    "Highlighting": {
        "characters of shell": (20_000, lambda n: coloured("sh", 'echo "$a" | wc -l;\n' * (n // 20))),
        "characters of one shell word": (20_000, lambda n: coloured("sh", "<<" + "a" * n)),
        "open comments in SQL": (20_000, lambda n: coloured("sql", "/*" * (n // 2))),
        "spaces in Python": (20_000, lambda n: coloured("py", "match " + " " * n + ".")),
        "open quotes in Python": (20_000, lambda n: coloured("py", "f'{" * (n // 3))),
        "spaces in YAML": (20_000, lambda n: coloured("yml", "a " * (n // 2))),
    },
    "Values": {
        "arguments, laid out": (3900, lambda n: showing({f"k{i}": "v" for i in range(n)})),
        "arguments, shown bare": (75_000, lambda n: showing({f"k{i}": i % 10 for i in range(n)})),
        "items, 28 levels down": (7000, lambda n: showing(nested(["v"] * n))),
        "invisible characters": (7000, lambda n: showing({"text": "a\u200b" * n})),
        "letters of two alphabets": (7000, lambda n: showing({"text": "a\u0430" * n})),
        "blanks": (190_000, lambda n: showing({"text": " \t\r\n" * (n // 400) + " " * n})),
    },
}
