"""Script and markup in all that agents and people write, on every page."""

import re
from typing import get_args

import httpx
import pytest
from django.urls import resolve
from pydantic import BaseModel

from admission.card.document import Card
from approvals.accounts import people
from approvals.matrices import backtests
from tests.approvals.web.reading import Page
from tests.support.tour import Tour, forgotten, markup


def run_backtests():
    for each in backtests.lease_unattended():
        backtests.run(each)


def live_markup(page):
    """What a browser would run or follow, and the strict CSP would refuse."""
    for element in page.root:
        is_inline = "src" not in element.attributes and element.attributes.get("type") != "application/json"
        if element.tag == "style" or (element.tag == "script" and is_inline):
            yield f"<{element.tag}>{element.text}"
        for name, value in element.attributes.items():
            is_script = name in ("href", "src", "action") and value.strip().lower().startswith("javascript:")
            if is_script or name == "style" or name.startswith(("on", "hx-on")):
                yield f"<{element.tag} {name}={value}>"


def readable(page):
    return " ".join([page.root.text, *(value or "" for each in page.root for value in each.attributes.values())])


def fields_of(annotation):
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        for name, field in annotation.model_fields.items():
            yield field.alias or name
            yield from (f"{name}.{inner}" for inner in fields_of(field.annotation))
    for inner in get_args(annotation):
        yield from fields_of(inner)


def keys_of(value):
    if isinstance(value, dict):
        for name, item in value.items():
            yield name
            yield from (f"{name}.{inner}" for inner in keys_of(item))
    elif isinstance(value, list):
        for item in value:
            yield from keys_of(item)


def test_markup_stays_text_on_every_page(site, settings):
    settings.WEBHOOK_PRIVATE_HOSTS = ["localhost"]
    tour = Tour(site, site.anonymous(), people.invite_first_admin(), run_backtests)
    faults, shown = [], ""
    for stop in tour:
        try:
            page = Page(None, stop.response)
        except AssertionError as error:
            pytest.fail(f"{stop.name}: {error}")
        text = readable(page)
        faults += [f"{stop.name}: {each}" for each in live_markup(page)]
        faults += [f"{stop.name}: escaped twice: {each}" for each in re.findall(r"&lt;script&gt;[^&]*", text)]
        shown += text
    assert not faults, "\n".join(faults)
    # Or the above would also hold for a page that drops the text.
    unseen = sorted(field for field in tour.written if f"<script>{field}</script>" not in shown)
    assert not unseen, f"No page shows {unseen}"
    assert set(fields_of(Card)) - set(keys_of(tour.sent_cards)) == set(), "The tour's cards lack a field"


@pytest.mark.parametrize("template", ['<p title="{}"></p>', "<p title='{}'></p>", "<p>{}</p>"])
def test_markup_that_is_not_escaped_is_found(template):
    unescaped = re.sub(r"</(textarea|title)>", "", markup("note"))
    assert list(live_markup(Page(None, httpx.Response(200, text=template.format(unescaped)))))


def test_a_page_that_the_tour_leaves_out_is_named():
    left_out = forgotten({resolve("/history").func})
    assert ("history" in left_out, "stop" in left_out, "matrix/export" in left_out) == (False, True, False)
