"""Reads from SQL what its statements do. Import it only when needed, since sqlglot is slow to load."""

import logging
import re
from dataclasses import dataclass
from itertools import accumulate
from math import ceil

from sqlglot import Dialect, Token, TokenType, exp

_MOST_NODES = 4_000
_MOST_NODES_PER_TOKEN = 10
_MOST_STATEMENTS = 300
_DEEPEST = 24
_USUAL_DIALECTS = ("postgres", "mysql", "tsql")
_NESTING = {TokenType.L_PAREN: 1, TokenType.L_BRACKET: 1, TokenType.R_PAREN: -1, TokenType.R_BRACKET: -1}
_CHANGES = (exp.Insert, exp.Update, exp.Delete, exp.Merge, exp.Create, exp.Alter, exp.Drop, exp.TruncateTable)
_OTHERS = {exp.Transaction: "BEGIN", exp.Commit: "COMMIT", exp.Rollback: "ROLLBACK", exp.Set: "SET", exp.Use: "USE"}
# Databases disagree on whether these begin or end a quote or a comment.
_DISPUTED = re.compile(r"[\\#`\[\r]|\$\w*\$|/\*|//|--\S|q'|'''|\"\"\"", re.IGNORECASE)
_RUNNING_COMMENT = re.compile(r"/\*M?!")

# It would log each statement that it cannot read.
logging.getLogger("sqlglot").disabled = True


@dataclass(frozen=True)
class Step:
    """A statement, or a change within one."""

    kind: str | None = None
    """It is None if the statement could not be read."""
    tables: tuple[str, ...] = ()
    lacks_where: bool = False
    has_idle_where: bool = False
    destroys: bool = False


@dataclass(frozen=True)
class Script:
    statements: int
    steps: list[Step]
    functions: list[str]
    """Those that sqlglot does not know. Any of them may write."""
    has_quoted_semicolon: bool
    may_hide_more: bool


def read(text: str, dialect: str | None) -> Script | None:
    """Reads it in the first dialect that understands most of it. It is None if none can even split it."""
    best = None
    for name in [dialect] if dialect else _USUAL_DIALECTS:
        script = _script(text, Dialect.get_or_raise(str(name)))
        if script and (best is None or _unread(script) < _unread(best)):
            best = script
        if best and not _unread(best):
            break
    return best


def _unread(script: Script) -> int:
    return sum(step.kind is None for step in script.steps)


def _script(text: str, dialect: Dialect) -> Script | None:
    try:
        tokens = dialect.tokenize(text)
    except Exception:  # On odd input it raises more than its own errors.
        return None
    groups: list[list[Token]] = [[]]
    for token in tokens:
        if token.token_type is TokenType.SEMICOLON:
            groups.append([])
        else:
            groups[-1].append(token)
    statements = list(filter(None, groups))
    nodes_per_token = min(_MOST_NODES_PER_TOKEN, _MOST_NODES / max(1, len(tokens)))
    trees = [_tree(each, text, dialect, ceil(nodes_per_token * len(each))) for each in statements[:_MOST_STATEMENTS]]
    trees += [None] * len(statements[_MOST_STATEMENTS:])
    functions = (each.name for tree in trees if tree for each in tree.find_all(exp.Anonymous))
    has_quoted_semicolon = text.count(";") >= len(groups)
    return Script(
        statements=len(statements),
        steps=[step for tree in trees for step in (_steps(tree) if tree else [Step()])],
        functions=list(dict.fromkeys(functions)),
        has_quoted_semicolon=has_quoted_semicolon,
        may_hide_more=bool(_RUNNING_COMMENT.search(text) or (has_quoted_semicolon and _DISPUTED.search(text))),
    )


def _tree(tokens: list[Token], text: str, dialect: Dialect, most_nodes: int) -> exp.Expr | None:
    if max(accumulate(_NESTING.get(token.token_type, 0) for token in tokens)) > _DEEPEST:
        return None
    try:
        # The parser backtracks, and without a limit a short text can keep it busy for hours.
        [tree] = dialect.parser(max_nodes=most_nodes).parse(tokens, text)
    except Exception:  # As above, and RecursionError.
        return None
    return tree


def _steps(tree: exp.Expr) -> list[Step]:
    # A SELECT can hold a DELETE. The parts of a MERGE or an ALTER are no statements of their own.
    changes = [each for each in tree.find_all(*_CHANGES) if not each.find_ancestor(exp.When, exp.Alter)]
    inner = [_step(each) for each in changes if each is not tree]
    return [_step(tree), *inner]


def _step(node: exp.Expr) -> Step:
    if (kind := _kind(node)) is None or node.find(exp.Command):
        return Step()
    # A query's name for itself is no table, but the target of a change always is.
    aliases = {each.alias for each in node.find_all(exp.CTE)}
    found = sorted(node.find_all(exp.Table), key=lambda table: table is not node.this)
    tables = (each for each in found if each.db or each.name not in aliases or isinstance(each.parent, _CHANGES))
    names = (".".join(part.name for part in each.parts) for each in tables)
    filters, where = isinstance(node, exp.Update | exp.Delete), node.args.get("where")
    return Step(
        kind,
        tuple(dict.fromkeys(filter(None, names))),
        lacks_where=filters and not where,
        has_idle_where=bool(filters and where and _may_match_all(where.this)),
        destroys=bool(node.find(exp.Drop, exp.TruncateTable)),
    )


def _kind(node: exp.Expr) -> str | None:
    if isinstance(node, exp.Query):
        return "SELECT INTO" if node.find(exp.Into) else "SELECT"
    if isinstance(node, exp.TruncateTable):
        return "TRUNCATE"
    if isinstance(node, exp.Create | exp.Alter | exp.Drop):
        return f"{node.key} {node.args.get('kind') or ''}".strip().upper()
    if isinstance(node, (*_CHANGES, exp.Grant, exp.Revoke, exp.Copy)):
        return node.key.upper()
    # Any two words parse, as a column with its alias.
    return next((name for kind, name in _OTHERS.items() if isinstance(node, kind)), None)


def _may_match_all(condition: exp.Expr, depth: int = 0) -> bool:
    """Finds the plain cases, such as `1 = 1`, `id = id` and `id = 7 OR TRUE`."""
    condition = condition.unnest()
    if isinstance(condition, exp.And | exp.Or) and depth < _DEEPEST:
        parts = (_may_match_all(each, depth + 1) for each in condition.flatten())
        return all(parts) if isinstance(condition, exp.And) else any(parts)
    if isinstance(condition, exp.EQ | exp.GTE | exp.LTE) and isinstance(condition.this, exp.Column):
        return bool(condition.this == condition.expression)
    return not condition.find(exp.Column)
