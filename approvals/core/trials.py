"""Starts and ends agents' trials. The engine goes by the clock, so a trial is over even before its end is recorded."""

from datetime import datetime, timedelta

from django.db.models import QuerySet
from django.db.models.functions import Coalesce
from django.utils import timezone

from admission.admin import trials
from admission.admin.trials import Ending
from admission.base.times import format_moment
from approvals.core import changes
from approvals.models import Agent, Author

_COLUMNS = ["trial_until", "trial_notice_at"]


def start(author: Author, agent: Agent, duration: timedelta) -> None:
    trials.check_start(duration, is_retired=agent.retired_at is not None)
    if not agent.is_on_trial:
        end(None, agent)
    agent.trial_until = timezone.now() + duration
    agent.trial_notice_at = trials.notice_at(agent.trial_until, duration)
    agent.save(update_fields=_COLUMNS)
    changes.record("trial_started", author, agent=agent.name, until=format_moment(agent.trial_until))
    changes.route_open_cards_again(agent=agent)


def end(author: Author, agent: Agent, ending: Ending | None = None) -> None:
    """Ends the agent's trial, if it has one. One whose time has run out is recorded as that, whoever came upon it."""
    if agent.trial_until is None:
        return
    if not agent.is_on_trial:
        ending = Ending.RAN_OUT
    agent.trial_until = agent.trial_notice_at = None
    agent.save(update_fields=_COLUMNS)
    if ending:
        with changes.as_system():
            changes.record("trial_ended", None, agent=agent.name, ending=ending.value)
    else:
        changes.record("trial_ended", author, agent=agent.name)
    changes.route_open_cards_again(agent=agent)


def end_all_in_replaced_database() -> int:
    """Returns how many agents were still on trial."""
    count = running().count()
    for agent in _unended():
        end(None, agent, Ending.DATABASE_REPLACED)
    return count


def follow_clock_back(back: timedelta) -> None:
    """Moves each trial's end back with the clock, so that none lasts longer than was allowed."""
    for agent in _unended():
        assert agent.trial_until
        agent.trial_until -= back
        agent.trial_notice_at = agent.trial_notice_at and agent.trial_notice_at - back
        agent.save(update_fields=_COLUMNS)
        changes.record("trial_moved", None, agent=agent.name, until=format_moment(agent.trial_until))


def running() -> QuerySet[Agent]:
    return Agent.objects.filter(trial_until__gt=timezone.now()).order_by("trial_until", "name")


def next_deadline() -> QuerySet[Agent, datetime]:
    """Selects when `catch_up` next has work, if any agent has a trial."""
    deadlines = _unended().annotate(due_at=Coalesce("trial_notice_at", "trial_until"))
    return deadlines.order_by("due_at").values_list("due_at", flat=True)[:1]


def catch_up() -> None:
    """Records the end of each trial that has run out, and has admins told once of each that soon will."""
    with changes.changing(), changes.as_system():
        now = timezone.now()
        for agent in _unended():
            assert agent.trial_until
            if agent.trial_until <= now:
                end(None, agent)
            elif agent.trial_notice_at and agent.trial_notice_at <= now:
                agent.trial_notice_at = None
                agent.save(update_fields=_COLUMNS)
                changes.record("trial_ending", None, agent=agent.name, until=format_moment(agent.trial_until))


def _unended() -> QuerySet[Agent]:
    return Agent.objects.filter(trial_until__isnull=False).order_by("id")
