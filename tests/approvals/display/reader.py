"""Reads a value back from its HTML as a person would, with every fold opened and every mask lifted.

It uses only what is drawn: text, and the classes that the style sheet turns into signs and layout. Never an attribute.
"""

import json
import re
from dataclasses import dataclass, field
from decimal import Decimal
from html.parser import HTMLParser

SIGNS = {"lf": "\n", "cr": "\r", "tab": "\t", "quote": "", "mask": "", "blank-order": ""}
BLANKS = {"line break": "\n", "space": " ", "tab": "\t"}


@dataclass
class Node:
    tag: str
    classes: set
    children: list = field(default_factory=list)

    @property
    def elements(self):
        return [child for child in self.children if isinstance(child, Node)]

    @property
    def text(self):
        return "".join(child if isinstance(child, str) else child.text for child in self.children)

    def find(self, name):
        return [found for each in self.elements for found in ([each] if name in each.classes else each.find(name))]


class Tree(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.open = [Node("", set())]
        self.feed(html)
        self.close()

    def handle_starttag(self, tag, attributes):
        node = Node(tag, set((dict(attributes).get("class") or "").split()))
        self.open[-1].children.append(node)
        if tag not in ("input", "img", "link", "meta", "br", "hr"):
            self.open.append(node)

    def handle_endtag(self, tag):
        assert self.open.pop().tag == tag

    def handle_data(self, data):
        self.open[-1].children.append(data)


def parse(html):
    return Tree(html).open[0]


def read(holder):
    holder = Node("", set(), [each for each in holder.elements if not each.classes & {"tag", "outward"}])
    shown = holder.elements[-1]
    if "labelled" in holder.elements[0].classes:
        others = [] if "labelled" in shown.classes else [read(Node("", set(), holder.elements[1:]))]
        return merged(*named_members(holder.elements[0]), *others)
    if shown.classes & {"as-sent", "markup"}:
        return read(shown)
    if "mail" in shown.classes:
        return merged(*named_members(shown))
    if "tabled" in shown.classes:
        return table_rows(shown)
    if "money" in shown.classes:
        return Decimal(shown.text.split()[0].replace(",", "").replace("\N{MINUS SIGN}", "-"))
    if "bulk" in shown.classes:
        return json.loads(characters(shown), parse_float=Decimal)
    if "literal" in shown.classes:
        return json.loads(characters(shown), parse_float=Decimal)
    if "object" in shown.classes:
        return dict(member for row in shown.elements for member in members(row))
    if shown.tag == "ol":
        assert f" {len(shown.elements)}" in holder.elements[-2].text
        return [read(item) for item in shown.elements]
    return characters(shown)


def members(row):
    keys, value = [characters(key) for key in row.elements[0].elements], row.elements[1]
    return zip(keys, both_sides(value) if "edit" in row.classes else [read(value)], strict=True)


def named_members(labelled):
    """Yields each row's value within the objects that its path names."""
    for row in labelled.elements:
        name, holder = row.elements
        named = zip(name.elements, both_sides(holder), strict=True) if "edit" in row.classes else [(name, read(holder))]
        for each, value in named:
            for key in reversed(path_in(each)):
                value = {key: value}
            yield value


def path_in(name):
    """A label that stands alone is its key, but for capitals."""
    paths = name.find("path")
    return [characters(key) for key in paths[0].elements] if paths else [name.text.lower()]


def merged(*objects):
    whole = {}
    for each in objects:
        for key, value in each.items():
            whole[key] = merged(whole[key], value) if key in whole and isinstance(value, dict) else value
    return whole


def table_rows(sheet):
    head, body = sheet.elements[-1].elements[0].elements
    headings = head.elements[0].elements[1:]
    rows = []
    for row in (each for each in body.elements if "gap" not in each.classes):
        place, *cells = row.elements
        assert place.text == str(len(rows) + 1)
        if "spanning" in cells[0].classes:
            rows.append(read(cells[0]))
            continue
        found = {}
        for heading, cell in zip(headings, cells, strict=True):
            if cell.elements and "others" in cell.classes:
                found |= read(cell)
            elif cell.elements:
                found[path_in(heading)[0]] = read(cell)
        rows.append(found if "of-objects" in sheet.classes else [*found.values()])
        if "of-values" in sheet.classes:
            [rows[-1]] = rows[-1]
    return rows


def both_sides(diff):
    lines = [(line.find("sign")[0].text, characters(line.elements[-1])) for line in diff.find("line")]
    return ["".join(text for sign, text in lines if sign != other) for other in "+\N{MINUS SIGN}"]


def characters(node):
    parts = []
    for child, following in zip(node.children, [*node.children[1:], None], strict=False):
        if isinstance(child, str):
            # A line break counts only by its sign, and nothing else that is invisible may be left in the text.
            assert not re.search("[\x00-\x09\x0b-\x1f\x7f\xa0\u200b\u202e]", child)
            parts.append(child.replace("\n", ""))
        elif sign := child.classes & set(SIGNS):
            parts.append(SIGNS[sign.pop()])
        elif "hidden-character" in child.classes:
            code, _, times = child.text.partition(" \N{MULTIPLICATION SIGN}")
            parts.append(chr(int(code[2:], 16)) * int(times or 1))
        elif "lookalike" in child.classes:
            parts.append(chr(int(child.elements[0].text[2:], 16)))
        elif "blank-run" in child.classes:
            parts.append(blank(child, following))
        else:
            parts.append(characters(child))
    return "".join(parts)


def blank(marker, following):
    if isinstance(following, Node) and "blank-order" in following.classes:
        signs = re.sub(r"\((.+?)\)\N{MULTIPLICATION SIGN}(\d+)", lambda run: run[1] * int(run[2]), following.text)
        return signs.translate(str.maketrans("·→␍↵", " \t\r\n"))
    count, name = marker.text.split(" ", 1)
    return BLANKS[name.removesuffix("s")] * int(count)
