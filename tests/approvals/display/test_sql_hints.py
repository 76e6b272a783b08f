import logging

import pytest

from approvals.display.values.forms.sql import LONGEST
from tests.approvals.display.shown import shown, texts

NO_WHERE, IDLE, UNREAD = (
    "No WHERE: it can change every row",
    "Its WHERE may match every row",
    "Could not be read as SQL",
)
HIDES = "A quote or a comment may hide another statement"


def hints(text, dialect=None):
    [gloss] = shown(text, form="sql", dialect=dialect).find("gloss")
    return [" ".join(each.text.split()) for each in gloss.elements if "size" not in each.classes]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("update shop.orders set paid = true where id = 7", ["UPDATE shop.orders"]),
        ("DELETE FROM orders -- WHERE id = 7", [f"DELETE orders {NO_WHERE}"]),
        ("UPDATE a SET x = (SELECT x FROM b WHERE id = 1)", [f"UPDATE a, b {NO_WHERE}"]),
        *((f"DELETE FROM a WHERE {each}", [f"DELETE a {IDLE}"]) for each in ("1=1", "(id = id)", "id = 7 OR TRUE")),
        ("DELETE FROM a WHERE 1=1 AND id = 7", ["DELETE a"]),
        ("WITH d AS (DELETE FROM a RETURNING *) SELECT * FROM d", ["SELECT a", f"DELETE a {NO_WHERE}"]),
        ("WITH a AS (SELECT 1) DELETE FROM a", [f"DELETE a {NO_WHERE}"]),
        ("SELECT * INTO b FROM a", ["SELECT INTO b, a"]),
        ("SELECT setval('s', 1)", ["SELECT", "Calls functions, which may change data: setval"]),
        ("BEGIN; DROP TABLE a; COMMIT;", ["3 statements", "BEGIN", "DROP TABLE a Can destroy data", "COMMIT"]),
        (["SELECT 1 -- one", "TRUNCATE a"], ["2 statements", "SELECT", "TRUNCATE a Can destroy data"]),
        (["SELECT '", "DELETE FROM a -- '"], ["SELECT", HIDES]),
        ("ALTER TABLE a DROP COLUMN b", ["ALTER TABLE a Can destroy data"]),
        ("MERGE INTO a USING b ON a.id = b.id WHEN MATCHED THEN UPDATE SET x = 1", ["MERGE a, b"]),
        ("DELETE FROM `a`", [f"DELETE a {NO_WHERE}"]),
        ("SELECT 1 /*! , sleep(9) */", ["SELECT", HIDES]),
        ("INSERT INTO a VALUES ('x; y')", ["INSERT a"]),
        ("foo bar; DELETE FROM a", ["2 statements", UNREAD, f"DELETE a {NO_WHERE}"]),
        *((each, [UNREAD]) for each in ("EXPLAIN ANALYZE DELETE FROM a", "CALL wipe()", "SELECT 'x", "-- nothing")),
        ("SELECT " + "(" * 999 + "1" + ")" * 999, [UNREAD]),
        ("SELECT 1 FROM a " + "JOIN a " * 40, [UNREAD]),
        ("SELECT " + "NOT " * 2000 + "1", [UNREAD]),
        ("SELECT 1" + " " * LONGEST, ["Too long to analyse. Read all of it."]),
    ],
    ids=lambda value: str(value)[:40],
)
def test_what_a_statement_seems_to_do(text, said):
    assert hints(text) == said


def test_a_wrong_dialect_cannot_silently_hide_a_statement():
    assert hints(r"SELECT 'a\'; DELETE FROM b; -- '", "mysql") == ["SELECT", HIDES]


def test_harmless_statements_do_not_crowd_out_a_warning():
    said = hints("".join(f"SELECT * FROM t{n};" for n in range(30)) + "DELETE FROM a")
    assert said[-2:] == [f"DELETE a {NO_WHERE}", "and 23 more"]


def test_it_is_highlighted_and_never_called_safe():
    found = shown("select 1", form="sql")
    assert texts(found, "keyword") == ["select"]
    assert "does not show that this is safe" in found.text
    assert not found.find("good")


def test_no_statement_is_logged(caplog):
    with caplog.at_level(logging.DEBUG):
        hints("CALL private_thing()")
    assert "private_thing" not in caplog.text
