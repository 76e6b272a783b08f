from datetime import UTC, datetime, timedelta

import time_machine
import yaml
from django.utils import timezone

from approvals.models import Agent
from tests.approvals.insights.office import NOTES, matrix


def apply(office, *rules, **sections):
    office.site.apply_matrix(matrix(NOTES, *rules) + yaml.safe_dump(sections))


def test_cards_that_went_beyond_a_budget_would_not_have_been_spared(office):
    apply(office, budgets=[{"name": "daily", "tools": ["note"], "max": 2, "per": "1d"}])
    office.went_well()
    listed = office.page()["needless"]
    assert "2 of its latest 3 cards would have needed nobody" in listed
    assert "They went beyond a budget" in listed
    assert "Other rules" not in listed


def test_cards_are_tried_at_the_hour_at_which_people_were_asked(office):
    rule = {"name": "night", "tools": ["note"], "outside": "day", "route": "block"}
    apply(office, rule, schedules={"day": {"timezone": "UTC", "hours": "09:00-18:00"}})
    with time_machine.travel(datetime.now(UTC).replace(hour=12) + timedelta(days=1)):
        office.admin = office.site.person("ada")
        office.went_well()
        assert "3 of its latest 3 cards would have needed nobody" in office.page()["needless"]


def test_cards_on_trial_say_nothing_of_what_people_approve(office):
    Agent.objects.update(trial_until=timezone.now() + timedelta(days=1))
    office.bot.refresh_from_db()
    for _ in range(3):
        office.run(office.submit())
    assert "notes" not in office.page()["needless"]
