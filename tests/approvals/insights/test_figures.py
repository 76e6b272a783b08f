import re
from collections import Counter
from datetime import UTC, datetime
from importlib import import_module
from statistics import median_low
from zoneinfo import ZoneInfo

import pytest
import time_machine
from django.apps import apps
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from admission import engine
from admission.admin.changes import SetRole
from approvals.cards import services, transitions
from approvals.insights import figures
from approvals.insights.period import Period
from approvals.models import Audience, Card, Summary
from approvals.operations import admin_changes
from tests.approvals.insights.office import NO_EVIDENCE, TROUBLES
from tests.approvals.web.reading import visit


def live_a_few_days(office):
    office.later(office.submit("drop"), "3h")
    office.later(office.submit("claim"), "1d")
    office.later(office.submit("read"), "61m")
    office.run(office.submit("read"))
    office.decide(office.submit("sync", {"same": 1}), standing={"for": "1h", "uses": 5})
    office.submit("sync", {"same": 1})
    for wait in ("20s", "7m", "20m", "90m"):
        office.run(office.decide(office.later(office.submit(), wait)))
        office.decide(office.later(office.decide(office.submit("pay")), wait), by=office.lin)
    review = services.submit(office.bot, office.body(kind="review", conclusion="It is so", action=None)).card
    office.decide(office.later(review, "3m"), "accept")
    for life in (*TROUBLES.values(), *NO_EVIDENCE.values()):
        life(office)
    office.submit("odd")


def naive(card):
    """Its route, expiry and wait, read from its timeline."""
    events = list(card.events.order_by("seq"))
    types, statuses = [each.type for each in events], [each.data.get("status") for each in events]
    names = {"requires_approval": "asked", "auto_candidate": "automatic", "blocked": "blocked"}
    way = "covered" if "covered" in types else next((names[each] for each in names if each in statuses), "incomplete")
    expiry = None
    if "expired" in types:
        last = [each for each in statuses[: types.index("expired")] if each][-1]
        expiry = {"requires_approval": "unanswered", "approved": "unused", "auto_candidate": "unused"}.get(
            last, "stuck"
        )
    ends = [each for each in events if each.type == "decided" and each.data["status"] != "requires_approval"]
    return way, expiry, int((ends[0].at - card.created_at).total_seconds()) if ends else None


def table(page, name):
    rows = (each for each in page.root.part(name) if each.tag == "tr")
    return {cells[0]: cells[1:] for cells in ([cell.text for cell in row if cell.tag in ("th", "td")] for row in rows)}


def test_figures_agree_with_a_naive_count_and_with_the_migration(office):
    live_a_few_days(office)
    lived = {card: naive(card) for card in Card.objects.all()}
    asked = {card: found for card, found in lived.items() if found[0] == "asked"}
    period = Period.last(7)
    days, (everyone, groups) = figures.days(period), figures.workloads(period)

    ways = Counter((card.created_at.date(), way) for card, (way, _, _) in lived.items())
    expiries = Counter((card.created_at.date(), expiry) for card, (_, expiry, _) in lived.items() if expiry)
    assert (len({way for _, way in ways}), len({expiry for _, expiry in expiries})) == (5, 3)
    assert {(day.date, way): n for day in days for way, n in day.ways.items()} == ways
    assert {(day.date, expiry): n for day in days for expiry, n in day.expiries.items()} == expiries
    waits = [wait if wait < 60 else wait // 60 * 60 for _, _, wait in asked.values() if wait is not None]
    assert (everyone.waits, everyone.median.total_seconds()) == (Counter(waits), median_low(waits))
    assert everyone.waiting == Card.objects.filter(status="requires_approval").count()
    audiences = Counter(Audience.objects.filter(card__in=asked).values_list("group", flat=True))
    assert {name: load.cards for name, load in groups.items()} == audiences

    page = office.page()
    order = ("asked", "covered", "automatic", "blocked", "incomplete")
    assert table(page, "routes")["Total"] == [str(sum(found[0] == way for found in lived.values())) for way in order]
    assert table(page, "waits")["15 min to 1 h"][-1] == str(sum(900 <= wait < 3600 for wait in waits))
    assert table(page, "groups")["finance"] == ["4", "0", "0", "0", "7 min"]

    kept = list(Summary.objects.order_by("card_id").values())
    Summary.objects.all().delete()
    import_module("approvals.migrations.0008_summaries").fill(apps, None)
    assert list(Summary.objects.order_by("card_id").values()) == kept


@pytest.mark.parametrize(
    ("zone", "change"),
    [("Europe/Berlin", "2031-10-26"), ("America/Santiago", "2031-09-07"), ("Asia/Kathmandu", "2031-01-09")],
)
def test_days_are_the_readers_own_across_a_change_of_clocks(office, zone, change):
    zone, day = ZoneInfo(zone), datetime.fromisoformat(change)
    midnights = [day.replace(day=day.day + shift, tzinfo=zone).timestamp() for shift in (-5, 0, 1)]
    moments = [datetime.fromtimestamp(each + shift, UTC) for each in midnights for shift in (-1, 0)]
    for moment in moments:
        with time_machine.travel(moment, tick=False):
            office.submit("read")
    with time_machine.travel(moments[-1], tick=False), timezone.override(zone):
        days = figures.days(Period.last(7))
    counted = {each.date: each.ways.total() for each in days if each.ways}
    assert counted == Counter(moment.astimezone(zone).date() for moment in moments[1:])


def test_a_transition_costs_at_most_one_statement_and_a_look_none(office):
    def statements(step):
        with CaptureQueriesContext(connection) as queries:
            step()
        # PostgreSQL is sent several writes as the parts of one statement.
        return re.findall(r'(\w+)(?: INTO)? "approvals_summary"(?![.]| ON )', " ".join(each["sql"] for each in queries))

    assert statements(office.submit) == ["INSERT"]
    card = Card.objects.get()
    assert statements(lambda: transitions.apply(card.id, engine.Tick())) == []
    assert statements(lambda: office.decide(card)) == ["UPDATE"]


def test_a_card_from_a_process_of_the_release_before_can_still_be_decided(office):
    card = office.submit()
    Summary.objects.all().delete()
    assert office.decide(card).status == "approved"


def test_empty_states_periods_and_readers(office):
    assert "No agent has sent a card yet" in office.page()
    office.run(office.submit("read"))
    assert "No card of this period needed a person" in office.page()
    office.clock.advance("8d")
    assert "No card was submitted in this period" in office.page("?days=7")
    assert len(table(office.page("?days=+9+"), "routes")) == 9 + 2
    for wrong in ("0", "366", "week", "%00", "9" * 5000):
        page = office.page(f"?days={wrong}")
        assert (page.status, "from 1 to 365" in page) == (400, True)
    assert visit(office.site.person("lin"), "/insights").status == 403
    office.went_well()
    admin_changes.submit(None, SetRole(username="lin", role="auditor"))
    listed = visit(office.site.person("lin"), "/insights")["needless"]
    assert "3 of 3 went well" in listed
    assert "Draft as automatic" not in listed
