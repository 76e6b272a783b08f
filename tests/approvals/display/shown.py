"""Lays arguments out under a `show` that is written as in the matrix."""

from admission.policy.show import Show, roots_of
from approvals.display.values.fields import object_html
from tests.approvals.display.reader import parse


def html_of(args, fields, facts=None):
    return object_html("args", roots_of(args, facts), Show.model_validate({"fields": fields}))


def shown(value, **field):
    """Shows one value in a form, which is named `form` here since `as` is a keyword."""
    field["as"] = field.pop("form", None)
    return parse(html_of({"value": value}, {"args.value": field}))


def texts(node, name):
    return [" ".join(each.text.split()) for each in node.find(name)]
