"""Draws a card's facts, their address and their changes, with the labels and forms of its `show`."""

from typing import Any

from django.utils.safestring import SafeString

from admission.policy.lookups import Fetch
from admission.policy.placeholders import value_at
from admission.policy.show import Show, roots_of
from approvals.display.values import changes, json_html


def path(fetch: Fetch, args: dict[str, Any]) -> str:
    """The filled-in path. It keeps its placeholders if one of their values is masked on the page."""
    roots = roots_of(args, None)
    values = (json_html.value_html(value_at(each, roots), each.rpartition(".")[2]) for each in fetch.lookup.arguments)
    return fetch.lookup.path if any(map(json_html.mask_count, values)) else fetch.path


def of_lookup(name: str, facts: dict[str, Any], args: dict[str, Any], show: Show | None) -> SafeString:
    return json_html.value_html(facts[name])


def between(old: dict[str, Any], new: dict[str, Any], args: dict[str, Any], show: Show | None) -> SafeString:
    return changes.between(old, new)
