"""Draws cards as one table, and reads each one's arguments back from it as a person would."""

from django.template.loader import render_to_string

from admission.card.document import Card
from admission.policy.show import Show
from approvals.display.comparison.table import Entry, compare
from tests.approvals.display.reader import merged, parse, path_in, read


def entry(args, fields=None, key="", card=None, **others):
    body = Card.parse({"action": {"tool": "mail.send", "args": args}, **(card or {})})
    return Entry(key, "/cards/1", body, Show.model_validate({"fields": fields}), **others)


def table_of(all_args, fields=None):
    return compare(entry(args, fields, str(place)) for place, args in enumerate(all_args))


def html_of(table):
    return render_to_string("comparison/table.html", {"table": table, "form": "run"})


def reasons(table):
    """Why each row stands out, by its entry's place, in the order of the rows."""
    return {row.number - 1: [parse(each).text for each in row.oddities] for row in table.outliers}


def read_back(table):
    """Returns the arguments of each row by its entry's place. What a row shows replaces what is shared."""
    page = parse(html_of(table))
    shared = [each.elements for box in page.find("in-common") for each in box.elements[0].elements]
    found = {}
    for row in page.find("compared-card"):
        own = [each.elements for box in row.find("own") for each in box.elements]
        named = [*shared, *(cell.elements for cell in row.find("cell")), *own]
        values = {tuple(_path(name)): holder for name, holder in named if not name.find("origin")}
        present = (_nested(path, read(holder)) for path, holder in values.items() if not holder.find("absent"))
        found[int(row.find("opens")[0].text[1:]) - 1] = merged(*present)
    return found


def _path(name):
    return path_in(name if name.find("path") else name.find("label")[0])


def _nested(path, value):
    for key in reversed(path):
        value = {key: value}
    return value
